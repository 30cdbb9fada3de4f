"""Sets and measures the thresholds of a new model."""
