# What the recorder has put into its route map.

# The stamp of the last image that it has dealt with.
builtin_interfaces/Time stamp

uint32 keyframes
string[] places
