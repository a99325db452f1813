"""Thin ROS 2 nodes around pathlift_core."""

from pkgutil import extend_path

# From a checkout, this folder would otherwise hide the generated pathlift_ros.msg.
__path__ = extend_path(__path__, __name__)
