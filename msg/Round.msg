# The round that the robot is on, or is offered. docs/operating.md lists the states.

string name
string state

# What it is doing, or why it is not.
string reason

# Its stops, the one that is next, and those that this lap has missed.
string[] places
uint32 stop
uint32[] missed

# The share of a full charge that is left. NaN if it is not known.
float32 battery

# Why its file is refused, while the last good one is used.
string fault

# The names of all the saved rounds.
string[] saved
