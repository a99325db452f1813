# The image topics of each driver's default launch file. Each camera_info lies beside its image.
realsense:  # The pair needs enable_infra1 and enable_infra2.
  rgb: camera/camera/color/image_raw
  depth: camera/camera/depth/image_rect_raw
  left: camera/camera/infra1/image_rect_raw
  right: camera/camera/infra2/image_rect_raw
zed:  # From wrapper 5.1. The pair needs video.publish_left_right.
  rgb: zed/zed_node/rgb/color/rect/image
  depth: zed/zed_node/depth/depth_registered
  left: zed/zed_node/left/color/rect/image
  right: zed/zed_node/right/color/rect/image
oak:  # depthai-ros v2
  rgb: oak/rgb/image_rect
  depth: oak/stereo/image_raw
  left: oak/left/image_rect
  right: oak/right/image_rect
