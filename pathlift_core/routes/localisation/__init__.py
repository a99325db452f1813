"""Where on a map the robot is, and how sure of that it may be."""
