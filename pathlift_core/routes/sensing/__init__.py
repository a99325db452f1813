"""What is derived from one observation, and how two of them are matched."""
