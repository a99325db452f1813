# TurtleBot3 Waffle and Waffle Pi, from the URDF and the limits in ROBOTIS-GIT/turtlebot3 (da785b7).
# Its driver has no command timeout: see the wheels-up test in docs/first-drive.md.
# In a namespace it keeps /tf, and prefixes its frames: add global_tf:=true frame_prefix:=NAMESPACE/
# It has never been run on that robot. Raise the height to cover whatever you add.
/**:
  ros__parameters:
    base_frame: base_footprint
    robot:
      footprint: "[[0.07, 0.155], [0.07, -0.155], [-0.2, -0.155], [-0.2, 0.155]]"  # m, with the wheels
      height: 0.15  # m
      step_height: 0.03  # m
      max_speed: 0.26  # m/s
      max_turn_rate: 1.0  # rad/s
