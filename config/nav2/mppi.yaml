# Nav2's defaults suit a long path. A lifted one is 1 to 2 m, so each distance is shorter here.
/**/controller_server:
  ros__parameters:
    FollowPath:
      plugin: nav2_mppi_controller::MPPIController
      motion_model: DiffDrive
      DiffDrive: {plugin: "mppi::DiffDriveMotionModel"}  # From Nav2 1.5, a model is a plugin.
      vx_min: 0.0
      batch_size: 1000
      time_steps: 40
      model_dt: 0.05
      prune_distance: 2.0
      critics:
        [ConstraintCritic, CostCritic, GoalCritic, PathAlignCritic, PathFollowCritic,
         PathAngleCritic, PreferForwardCritic]
      CostCritic: {near_goal_distance: 0.2}
      GoalCritic: {threshold_to_consider: 0.5}
      PathAlignCritic: {threshold_to_consider: 0.2, offset_from_furthest: 4, cost_weight: 14.0}
      PathFollowCritic: {threshold_to_consider: 0.5}
      PathAngleCritic: {threshold_to_consider: 0.2, max_angle_to_furthest: 0.6}
