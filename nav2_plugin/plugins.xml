<library path="pathlift_planner">
  <class type="pathlift_ros::LiftedPlanner" base_class_type="nav2_core::GlobalPlanner">
    <description>Serves PathLift's current path, and refuses a stale one.</description>
  </class>
</library>
