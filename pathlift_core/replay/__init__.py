"""The pipeline on a recorded bag, with no ROS. Nothing here holds more than a few messages."""
