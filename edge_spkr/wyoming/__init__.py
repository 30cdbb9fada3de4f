"""Who said that, for a Home Assistant voice pipeline."""

from importlib.util import find_spec

from ..errors import missing_extra

if not find_spec("wyoming"):
    raise missing_extra("edge-spkr wyoming", "wyoming")
