#include "kernels.hpp"

PYBIND11_MODULE(pathlift_kernels, module) {
  module.doc() = "The inner loops of pathlift_core. They are no part of its public API.";
  pathlift::bind_band_scan(module);
  pathlift::bind_depth(module);
  pathlift::bind_frames(module);
  pathlift::bind_grids(module);
  pathlift::bind_ground(module);
  pathlift::bind_movers(module);
  pathlift::bind_paths(module);
  pathlift::bind_search(module);
  pathlift::bind_shape_search(module);
  pathlift::bind_submap(module);
}
