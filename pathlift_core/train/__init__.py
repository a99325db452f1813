"""Generates data in the simulator and trains the lifter on it."""
