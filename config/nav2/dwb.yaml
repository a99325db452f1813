/**/controller_server:
  ros__parameters:
    FollowPath:
      plugin: dwb_core::DWBLocalPlanner
      min_vel_x: 0.0
      vx_samples: 8
      vy_samples: 1
      vtheta_samples: 21
      sim_time: 1.2
      linear_granularity: 0.05
      angular_granularity: 0.1
      critics: [ObstacleFootprint, PathAlign, PathDist, GoalDist]
      ObstacleFootprint: {scale: 0.005}
      PathAlign: {scale: 32.0, forward_point_distance: 0.1}
      PathDist: {scale: 32.0}
      GoalDist: {scale: 24.0}
