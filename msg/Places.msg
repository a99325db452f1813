# A route map's named places, in the map frame.

std_msgs/Header header
string[] names
geometry_msgs/Pose[] poses

# The map's folder, on the prior node's computer.
string map

# How near a station must be reached (m and rad). Both are 0 for any other place.
float32[] tolerances
float32[] turn_tolerances
