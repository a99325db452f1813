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
  msg/Approach.msg
  msg/Area.msg
  msg/Input.msg
  msg/Location.msg
  msg/Places.msg
  msg/Plan.msg
  msg/Prior.msg
  msg/Round.msg
  msg/Stage.msg
  msg/Status.msg
  msg/Teaching.msg
  msg/Zone.msg
  msg/Zones.msg
  srv/EditZone.srv
  srv/LoadMap.srv
  srv/NamePlace.srv
  srv/SaveRound.srv
  srv/SetStation.srv
  srv/StartRound.srv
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

include(kernels/kernels.cmake)

foreach(executable nodes simulator prior lifter tracker stereo lidar recorder viewer habitat bridge web)
  install(PROGRAMS scripts/nodes DESTINATION lib/${PROJECT_NAME} RENAME ${executable})
endforeach()
install(PROGRAMS scripts/doctor scripts/send_goal DESTINATION lib/${PROJECT_NAME})
install(PROGRAMS scripts/pathlift DESTINATION bin)
install(DIRECTORY config launch urdf worlds DESTINATION share/${PROJECT_NAME})

# `ros2 launch` and the nodes run in the system's Python, which must find the venv's libraries.
execute_process(
  COMMAND ${Python3_EXECUTABLE} -c
    "import sys, sysconfig; print(sysconfig.get_path('purelib') * (sys.prefix != sys.base_prefix))"
  OUTPUT_VARIABLE VENV_LIBRARIES OUTPUT_STRIP_TRAILING_WHITESPACE
)
if(VENV_LIBRARIES)
  set(AMENT_CMAKE_ENVIRONMENT_HOOKS_DESC_venv "prepend-non-duplicate;PYTHONPATH;${VENV_LIBRARIES}")
  ament_environment_hooks(hooks/venv.sh.in)
endif()

find_package(nav2_core QUIET)
if(nav2_core_FOUND AND nav2_core_VERSION VERSION_LESS 1.5)
  include(nav2_plugin/plugins.cmake)
elseif(nav2_core_FOUND)
  message(STATUS "Nav2 ${nav2_core_VERSION} has other plugin interfaces: only nav2:=bridge will work")
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
