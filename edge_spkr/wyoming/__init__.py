"""Who said that, for a Home Assistant voice pipeline."""
