# Which way a navigation policy wants to go.

# The body frame, at the stamp of the image that the policy saw.
std_msgs/Header header

# Waypoints in any unit, with the best sample first. No samples means stop.
nav_msgs/Path[] samples

# 0 while the final goal is far, rising to 1 at the goal. The robot slows as it rises.
float32 goal_proximity

bool arrived

# Why there are no samples, or what the policy is doing.
string reason

# That reason as a code: the name of a pathlift_core.Status. docs/safety.md lists them.
string code

# Whether that reason is a failed input, and not the mission's own.
bool fault

# When the current goal was given. A new one releases the tracker's hold.
builtin_interfaces/Time goal_stamp

# Face where the first sample points, and do not drive.
bool turn_only

# The first sample is the way itself, in metres, to be kept to where it is free.
bool in_metres

# The share of the top speed that the policy's confidence allows.
float32 pace 1.0

# By how much odometry has overstated a turn to the left since the last message, in radians.
float32 turn_error

# The last goal has ended without an arrival, or there has been none.
bool idle

# The keep-outs nearby, and the doors on the way.
Area[] areas

# It has poses only at a station.
Approach approach
