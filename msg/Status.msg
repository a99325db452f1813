# What the robot is doing, and why.

uint8 STOPPED=0
uint8 DRIVING=1
uint8 TURNING=2
uint8 ARRIVED=3

builtin_interfaces/Time stamp
uint8 state
string reason

# That reason as a code: the name of a pathlift_core.Status. docs/safety.md lists them.
string code

# As each running node last reported, up to a second ago.
Stage[] stages

# When the goal that this is about was given.
builtin_interfaces/Time goal_stamp
