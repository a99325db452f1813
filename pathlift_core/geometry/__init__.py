"""Camera models, mounts, poses, the robot and paths. Metres and radians, REP 103 axes."""
