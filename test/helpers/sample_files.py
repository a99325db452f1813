"""Files as other programs write them, for the tests of the readers."""

CALIBRATION = """image_width: 640
image_height: 480
camera_matrix: {rows: 3, cols: 3, data: [500, 0, 300, 0, 500, 200, 0, 0, 1]}
projection_matrix: {rows: 3, cols: 4, data: [617, 0, 319.5, 0, 0, 6.16e2, 239.5, 0, 0, 0, 1, 0]}
"""
KALIBR = """cam0: &left
  {camera_model: pinhole, intrinsics: [400, 401, 320, 240], resolution: [640, 480],
   distortion_model: radtan, distortion_coeffs: [-0.2, 0.05, 0, 0]}
cam1:
  <<: *left
  T_cn_cnm1: [[1, 0, 0, -0.11], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
"""
MAP = "image: map.png\nresolution: 0.1\norigin: [-1.0, -2.0, 0.0]\nnegate: 0\nfree_thresh: 0.25\n"
