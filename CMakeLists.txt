cmake_minimum_required(VERSION 3.16)
project(pathlift_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(nav_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  action/Navigate.action
  msg/Input.msg
  msg/Plan.msg
  msg/Prior.msg
  msg/Stage.msg
  msg/Status.msg
  msg/Teaching.msg
  srv/NamePlace.srv
  DEPENDENCIES builtin_interfaces geometry_msgs nav_msgs sensor_msgs std_msgs
)

# The generated messages already own this Python package, so ament_python_install_package
# cannot be used for the nodes. They are installed into the same folder instead.
ament_get_python_install_dir(python_dir)
install(DIRECTORY pathlift_ros DESTINATION ${python_dir}
  REGEX "/pathlift_ros/__init__\\.py$" EXCLUDE
  PATTERN "__pycache__" EXCLUDE
)
install(DIRECTORY pathlift_core DESTINATION ${python_dir} PATTERN "__pycache__" EXCLUDE)

foreach(executable nodes simulator prior lifter tracker stereo lidar recorder viewer habitat bridge)
  install(PROGRAMS scripts/nodes DESTINATION lib/${PROJECT_NAME} RENAME ${executable})
endforeach()
install(PROGRAMS scripts/doctor scripts/send_goal DESTINATION lib/${PROJECT_NAME})
install(DIRECTORY config launch urdf worlds DESTINATION share/${PROJECT_NAME})

find_package(nav2_core QUIET)
if(nav2_core_FOUND)
  include(nav2_plugin/plugins.cmake)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
