"""`load` and `save`, and the formats of our own."""
