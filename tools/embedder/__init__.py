"""The speaker embedder: its network, training, and conversion to int8."""
