"""Measures what the lock learns, by bringing real speakers home through its real loop, faster than real time."""
