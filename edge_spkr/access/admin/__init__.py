"""The admin page, which the kiosk and the lock both serve."""
