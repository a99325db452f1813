"""From a plan to wheel commands."""
