# A route map's named places, in the map frame.

std_msgs/Header header
string[] names
geometry_msgs/Pose[] poses
