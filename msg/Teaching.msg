# What the recorder has put into its route map.

# The stamp of the last image that it has dealt with.
builtin_interfaces/Time stamp

uint32 keyframes
string[] places

# The map's folder, on the recorder's computer.
string map

# The robot in the map frame. It is kept up only while something listens to pathlift/view/taught.
geometry_msgs/Pose pose
