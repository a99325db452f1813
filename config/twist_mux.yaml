# Lets a joystick take over at any time. See docs/first-drive.md.
twist_mux:
  ros__parameters:
    # It must agree with the base and with the joystick's publish_stamped_twist. Humble ignores it.
    use_stamped: true
    topics:
      pathlift: {topic: pathlift/cmd_vel, timeout: 0.5, priority: 10}
      joystick: {topic: joy_vel, timeout: 0.5, priority: 100}
