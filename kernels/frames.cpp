// Points from one frame to another, for geometry/poses.py, mount.py and cameras.py.
#include "kernels.hpp"

namespace pathlift {
namespace {

// (N, 2): the rows' x + iy, times `turn`, plus `shift`.
Array<double> moved(const Array<double>& points, Point turn, Point shift) {
  const auto rows = rows_of(points, 2);
  Array<double> result({rows.shape(0), Index(2)});
  double* out = result.mutable_data();
  for (Index i = 0; i < rows.shape(0); ++i) {
    const double x = rows(i, 0), y = rows(i, 1);
    out[2 * i] = x * turn.real() - y * turn.imag() + shift.real();
    out[2 * i + 1] = x * turn.imag() + y * turn.real() + shift.imag();
  }
  return result;
}

// (N, 3) points, in the frame that has this 3x3 rotation and this position.
Array<double> seen_from(const Array<double>& points, const Array<double>& rotation, double x,
                        double y, double z) {
  const auto rows = rows_of(points, 3);
  const auto axes = rows_of(rotation, 3);
  require(axes.shape(0) == 3, "a rotation must be 3x3");
  Array<double> result({rows.shape(0), Index(3)});
  double* out = result.mutable_data();
  for (Index i = 0; i < rows.shape(0); ++i) {
    const double dx = rows(i, 0) - x, dy = rows(i, 1) - y, dz = rows(i, 2) - z;
    for (int j = 0; j < 3; ++j) out[3 * i + j] = dx * axes(0, j) + dy * axes(1, j) + dz * axes(2, j);
  }
  return result;
}

// (N, 2) pixels of (N, 3) optical points; NaN behind the camera.
Array<double> pinhole_pixels(const Array<double>& points, double fx, double fy, double cx,
                             double cy) {
  const auto rows = rows_of(points, 3);
  Array<double> result({rows.shape(0), Index(2)});
  double* out = result.mutable_data();
  for (Index i = 0; i < rows.shape(0); ++i) {
    const double nearness = 1 / (rows(i, 2) > 0 ? rows(i, 2) : kNan);
    out[2 * i] = rows(i, 0) * nearness * fx + cx;
    out[2 * i + 1] = rows(i, 1) * nearness * fy + cy;
  }
  return result;
}

}  // namespace

void bind_frames(py::module_& module) {
  module.def("moved", &moved);
  module.def("seen_from", &seen_from);
  module.def("pinhole_pixels", &pinhole_pixels);
}

}  // namespace pathlift
