# One node's health.

string name

# The longest that one reading has lately taken to process, s.
float32 latency

Input[] inputs

# What looks wrong, but does not stop the robot.
string warning
