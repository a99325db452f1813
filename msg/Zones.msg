# A route map's zones. The pieces of a closed stretch have no name.

std_msgs/Header header
Zone[] zones
