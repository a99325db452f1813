# A zone near the robot, in the frame of the message that holds it.

string name

# In order round it.
geometry_msgs/Point[] corners

# How far off it may lie, as the robot's place is in doubt (m).
float32 margin

# For a door, the way from the robot on through it. Empty for a keep-out.
geometry_msgs/Point[] way
