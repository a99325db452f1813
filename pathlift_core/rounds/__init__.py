"""Rounds of places that a robot does by itself, and the log of what came of each goal."""
