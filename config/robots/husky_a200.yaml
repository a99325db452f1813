# Clearpath Husky A200, from the URDF and control.yaml in clearpathrobotics/clearpath_common (2f04d13).
# Its topics and TF lie in its own namespace: add namespace:=a200_0000, with your serial number.
# For the RealSense of its robot.yaml, add camera:=clearpath.
# It has never been run on that robot. Raise the height to cover whatever you add.
/**:
  ros__parameters:
    base_frame: base_footprint
    odom_topic: platform/odom/filtered
    robot:
      footprint: "[[0.5, 0.34], [0.5, -0.34], [-0.5, -0.34], [-0.5, 0.34]]"  # m, with the wheels
      height: 0.4  # m
      max_speed: 0.5  # m/s; it can do 1.0
      max_turn_rate: 0.8  # rad/s; it can do 1.0
      braking: 1.0  # m/s²
