"""ROS parameters from Settings classes, and parameter files."""
