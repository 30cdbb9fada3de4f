"""The door lock."""
