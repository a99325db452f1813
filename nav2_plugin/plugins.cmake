# Included, not a subdirectory: the exports below set variables that ament_package reads.
find_package(nav2_util REQUIRED)
find_package(pluginlib REQUIRED)
find_package(rclcpp REQUIRED)
set(behaviour_trees behaviortree_cpp)
if("$ENV{ROS_DISTRO}" STREQUAL "humble")
  set(behaviour_trees behaviortree_cpp_v3)
endif()
find_package(${behaviour_trees} REQUIRED)
set(CMAKE_CXX_STANDARD 17)

add_library(pathlift_planner SHARED nav2_plugin/lifted_planner.cpp)
ament_target_dependencies(pathlift_planner nav2_core nav2_util nav_msgs pluginlib rclcpp)
pluginlib_export_plugin_description_file(nav2_core nav2_plugin/plugins.xml)

add_library(pathlift_arrived_bt_node SHARED nav2_plugin/arrived_condition.cpp)
ament_target_dependencies(pathlift_arrived_bt_node ${behaviour_trees} rclcpp)
rosidl_get_typesupport_target(our_messages ${PROJECT_NAME} rosidl_typesupport_cpp)
target_link_libraries(pathlift_arrived_bt_node ${our_messages})
target_compile_definitions(pathlift_arrived_bt_node PRIVATE BT_PLUGIN_EXPORT)

install(TARGETS pathlift_planner pathlift_arrived_bt_node LIBRARY DESTINATION lib)
