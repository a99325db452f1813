# Included, not a subdirectory: the exports below set variables that ament_package reads.
find_package(nav2_behavior_tree REQUIRED)
find_package(nav2_util REQUIRED)
find_package(pluginlib REQUIRED)
find_package(rclcpp REQUIRED)
set(behaviour_trees behaviortree_cpp)
if(nav2_core_VERSION VERSION_LESS 1.3)  # Humble and Iron
  set(behaviour_trees behaviortree_cpp_v3)
  add_compile_definitions(PATHLIFT_BEHAVIORTREE_V3)
endif()
find_package(${behaviour_trees} REQUIRED)
set(CMAKE_CXX_STANDARD 17)

add_library(pathlift_planner SHARED nav2_plugin/lifted_planner.cpp)
ament_target_dependencies(pathlift_planner nav2_core nav2_util nav_msgs pluginlib rclcpp)
pluginlib_export_plugin_description_file(nav2_core nav2_plugin/plugins.xml)

rosidl_get_typesupport_target(our_messages ${PROJECT_NAME} rosidl_typesupport_cpp)
add_library(pathlift_arrived_bt_node SHARED nav2_plugin/arrived_condition.cpp)
add_library(pathlift_navigate_bt_node SHARED nav2_plugin/navigate_action.cpp)
foreach(node pathlift_arrived_bt_node pathlift_navigate_bt_node)
  ament_target_dependencies(${node} ${behaviour_trees} nav2_behavior_tree rclcpp)
  target_link_libraries(${node} ${our_messages})
  target_compile_definitions(${node} PRIVATE BT_PLUGIN_EXPORT)
endforeach()

install(TARGETS pathlift_planner pathlift_arrived_bt_node pathlift_navigate_bt_node
  LIBRARY DESTINATION lib
)
