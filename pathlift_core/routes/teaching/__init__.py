"""Making a map from a drive, and keeping it up to date."""
