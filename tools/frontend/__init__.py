"""The front end's fixed-point tables."""
