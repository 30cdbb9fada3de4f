"""Fits thresholds and fusion weights. Verifying never imports this."""
