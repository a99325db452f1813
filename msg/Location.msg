# Where the robot is on its route map.

# The map frame, at the stamp of the readings that placed it.
std_msgs/Header header

# While it is not sure, the covariance spans every place that it may be at.
geometry_msgs/PoseWithCovariance pose
bool sure

# The probability that this is the right place, from 0 to 1.
float32 confidence

# For people: how far it is from the nearest named place.
string near

# From the map frame to odom, as TF gets it with `map_tf`.
geometry_msgs/TransformStamped transform

# The keyframes that it plans to pass, from here to its goal.
uint32[] way
