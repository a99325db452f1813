"""Driving to one goal on a map."""
