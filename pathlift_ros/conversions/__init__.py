"""The core's values to and from ROS messages."""
