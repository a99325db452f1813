"""Range readings to a local map: the ground, obstacles, the floor seen, and what moves."""
