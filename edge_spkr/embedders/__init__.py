"""Other people's networks and engines, behind the core's checks."""
