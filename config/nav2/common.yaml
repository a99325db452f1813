# Nav2 with no map. robot.launch.py adds the frames, the footprint and the limits of the robot file.
/**/controller_server:
  ros__parameters:
    controller_frequency: 20.0
    enable_stamped_cmd_vel: false  # Kilted's default is true
    failure_tolerance: 0.3
    controller_plugins: [FollowPath]
    # The end of a lifted path is no goal: only the prior knows when the robot has arrived.
    goal_checker_plugins: [goal_checker]
    goal_checker:
      plugin: nav2_controller::SimpleGoalChecker
      xy_goal_tolerance: 0.03
      yaw_goal_tolerance: 3.2
    progress_checker_plugins: [progress_checker]
    progress_checker:
      plugin: nav2_controller::SimpleProgressChecker
      required_movement_radius: 0.1
      movement_time_allowance: 10.0

/**/local_costmap:
  ros__parameters:
    rolling_window: true
    width: 5
    height: 5
    resolution: 0.05
    update_frequency: 10.0
    plugins: [remembered, inflation]
    remembered:  # The guard's memory, whichever sensors fill it.
      plugin: nav2_costmap_2d::StaticLayer
      map_subscribe_transient_local: false
    inflation:
      plugin: nav2_costmap_2d::InflationLayer
      cost_scaling_factor: 8.0

# The rest is for nav2:=plugin.
/**/planner_server:
  ros__parameters:
    planner_plugins: [PathLift]
    PathLift:
      plugin: pathlift_ros::LiftedPlanner
      path_timeout: 0.5  # s after the stamp of its depth frame

/**/global_costmap:  # The server needs one; the plugin does not read it.
  ros__parameters:
    rolling_window: true
    width: 6
    height: 6
    resolution: 0.5
    plugins: [inflation]
    inflation:
      plugin: nav2_costmap_2d::InflationLayer

/**/bt_navigator:
  ros__parameters:
    default_server_timeout: 500  # ms
    wait_for_service_timeout: 5000  # ms
    navigators: [navigate_to_pose]
    navigate_to_pose:
      plugin: nav2_bt_navigator::NavigateToPoseNavigator
    plugin_lib_names: [pathlift_arrived_bt_node]
