"""The offline kiosk."""
