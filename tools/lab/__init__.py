"""Compares features, classifiers and fusions, in floating point."""
