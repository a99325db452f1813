"""Priors say which way to go, but not how far."""
