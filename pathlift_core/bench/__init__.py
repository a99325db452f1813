"""Closed-loop trials in worlds that training never sees."""
