"""The C core, as Python objects. No other package imports the compiled module."""
