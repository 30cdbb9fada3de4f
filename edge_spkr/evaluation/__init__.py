"""Trial lists and error rates. Verifying never imports this."""
