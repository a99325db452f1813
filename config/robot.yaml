# Copy this file, describe your robot in it, and pass it as robot:=my_robot.yaml.
# Any parameter of docs/parameters.md may be added.
/**:
  ros__parameters:
    base_frame: base_footprint  # on the floor, under the centre of rotation
    cmd_vel_type: auto  # whichever the base reads; or Twist, or TwistStamped
    robot:
      radius: 0.3  # m; or footprint: "[[0.3, 0.2], [0.3, -0.2], [-0.2, -0.2], [-0.2, 0.2]]"
      height: 0.6  # m
      max_speed: 0.4  # m/s
      max_turn_rate: 1.0  # rad/s
