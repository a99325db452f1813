# The image topics of each driver. Each camera_info lies beside its image. They come from the
# drivers' sources: none has been run with its camera. docs/sensors.md says how to start each.
realsense:
  rgb: camera/camera/color/image_raw
  depth: camera/camera/depth/image_rect_raw
  left: camera/camera/infra1/image_rect_raw
  right: camera/camera/infra2/image_rect_raw
zed:  # From wrapper 5.1
  rgb: zed/zed_node/rgb/color/rect/image
  depth: zed/zed_node/depth/depth_registered
  left: zed/zed_node/left/color/rect/image
  right: zed/zed_node/right/color/rect/image
oak:
  rgb: oak/rgb/image_raw
  depth: oak/stereo/image_raw
  left: oak/left/image_rect
  right: oak/right/image_rect
orbbec:  # OrbbecSDK_ROS2 (a7ccc5c)
  rgb: camera/color/image_raw
  depth: camera/depth/image_raw
  left: camera/left_ir/image_raw
  right: camera/right_ir/image_raw
turtlebot4:  # Its OAK-D, as turtlebot4_robot (f2f30da) starts it: a square crop, 41° wide
  rgb: oakd/rgb/preview/image_raw
  depth: oakd/stereo/image_raw
turtlebot4_wide:  # Its whole view, once rgb.i_publish_topic is set
  rgb: oakd/rgb/image_raw
  depth: oakd/stereo/image_raw
clearpath:  # The first RealSense, as clearpath_robot (fbfe872) renames it
  rgb: sensors/camera_0/color/image
  depth: sensors/camera_0/depth/image
