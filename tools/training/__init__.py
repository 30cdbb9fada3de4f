"""Trains the network and the background models, and converts them to integers."""
