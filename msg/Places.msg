# A route map's named places, in the map frame.

std_msgs/Header header
string[] names
geometry_msgs/Pose[] poses

# The map's folder, on the prior node's computer.
string map
