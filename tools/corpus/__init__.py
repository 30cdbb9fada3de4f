"""Training speech in memory."""
