"""gpiozero, on the GPIO chip that has the Pi's header."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ..errors import UsageError, missing_extra

_MOST_CHIPS = 64
_HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm")


def _open_header_chip(lgpio: Any) -> tuple[int, int] | None:
    """Its number and handle. A Pi 5's number changes with the kernel."""
    for number in range(_MOST_CHIPS):
        with suppress(lgpio.error):
            handle = lgpio.gpiochip_open(number)
            if lgpio.gpio_get_chip_info(handle)[3].startswith(_HEADER_LABELS):
                return number, handle
            lgpio.gpiochip_close(handle)
    return None


def _header_factory() -> Any:
    """None leaves the choice to gpiozero."""
    try:
        import lgpio
        from gpiozero.pins.lgpio import LGPIOFactory, LGPIOPin
    except ImportError:
        return None
    if not (found := _open_header_chip(lgpio)):
        return None
    chip, handle = found

    class HeaderFactory(LGPIOFactory):
        def __init__(self) -> None:  # gpiozero's own opens chip 0 or 4, whatever chip it is given
            super(LGPIOFactory, self).__init__()
            self._chip, self._handle = chip, handle
            self.pin_class = LGPIOPin

    return HeaderFactory()


@contextmanager
def gpio(key: str) -> Iterator[Any]:
    try:
        import gpiozero
    except ImportError:
        raise missing_extra("A relay or a button", "lock") from None
    try:
        if gpiozero.Device.pin_factory is None and os.environ.get("GPIOZERO_PIN_FACTORY", "lgpio") == "lgpio":
            gpiozero.Device.pin_factory = _header_factory()
        gpiozero.Device.ensure_pin_factory()
        yield gpiozero
    except Exception as error:  # each of gpiozero's backends raises errors of its own
        raise UsageError(f"cannot use {key}: {error}. Away from a Pi, use --dry-run") from None
