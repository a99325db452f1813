# TurtleBot 4, from the URDF and nav2.yaml in turtlebot/turtlebot4 (d688175).
# Add camera:=turtlebot4_wide, and set its camera up as docs/sensors.md says.
# It has never been run on that robot. Raise the height to cover whatever you add.
/**:
  ros__parameters:
    base_frame: base_link  # The Create 3 has it on the floor.
    robot:
      radius: 0.175  # m
      height: 0.36  # m
      max_speed: 0.26  # m/s
      max_turn_rate: 1.0  # rad/s
