"""`tuning`."""
