# The taught way into a station or out of it, in the frame of the message that holds it.

# The body's poses, in the order that they are to be driven.
geometry_msgs/Pose[] poses

# Whether they are driven backward.
bool reverse

# What stood beside them in teaching.
geometry_msgs/Point[] things
