# What the lifter tells the tracker.

uint8 STOP=0
uint8 DRIVE=1
uint8 TURN=2

# The odom frame, at the stamp of the depth image that the plan comes from.
std_msgs/Header header

uint8 mode

# DRIVE: the path, which starts at the robot, and a cap on the speed along it (m/s).
geometry_msgs/Point[] path
float64 max_speed

# DRIVE: how far the body may stray at each point of the path (m). Empty if it was not checked.
float64[] leeway

# DRIVE: whether the path is driven backward.
bool reverse

# TURN: the yaw to turn to on the spot (rad).
float64 heading

# DRIVE and TURN: when the robot must stop, unless a newer plan has come.
builtin_interfaces/Time expiry

string reason

# That reason as a code: the name of a pathlift_core.Status. docs/safety.md lists them.
string code

# STOP: whether an input has failed, and the stamp at which it was last good.
bool fault
builtin_interfaces/Time fault_since

# As in the Prior.
builtin_interfaces/Time goal_stamp

# Changes whenever the guard's memory is lost.
uint32 memory_id
