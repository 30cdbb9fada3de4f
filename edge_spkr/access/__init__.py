"""What the lock and the kiosk share: count, prompt, judge and record."""
