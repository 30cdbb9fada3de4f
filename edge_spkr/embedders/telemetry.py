"""Some of the libraries that run or fetch a model report to their makers, unless told not to before their import."""

import os

_SWITCHES = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY")


def switch_off() -> None:
    """For this program and those that it starts."""
    os.environ.update(dict.fromkeys(_SWITCHES, "1"))
