"""Other people's networks and engines, behind the core's checks."""

from . import telemetry

telemetry.switch_off()
