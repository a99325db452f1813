// What the kernels share. Each is an inner loop of the Python module that its comment names.
// That module holds the constants, and says what the result is for.
#pragma once

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <vector>

namespace pathlift {

namespace py = pybind11;

// An array with any strides, and one in C order. Either is converted from another type.
template <typename T>
using Array = py::array_t<T, py::array::forcecast>;
template <typename T>
using DenseArray = py::array_t<T, py::array::c_style | py::array::forcecast>;

using Index = py::ssize_t;
using Point = std::complex<double>;  // x + iy on the floor

constexpr double kPi = 3.14159265358979323846;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// Python sees a ValueError.
inline void require(bool condition, const char* message) {
  if (!condition) throw py::value_error(message);
}

// For rows that begin with that many coordinates.
template <typename T>
auto rows_of(const Array<T>& points, Index columns) {
  require(points.ndim() == 2 && points.shape(1) >= columns, "points have too few coordinates");
  return points.template unchecked<2>();
}

template <typename T>
Array<T> to_array(const std::vector<T>& values) {
  return Array<T>(static_cast<Index>(values.size()), values.data());
}

inline double constant(const py::object& group, const char* name) {
  return group.attr(name).cast<double>();
}

inline double square(double value) { return value * value; }
inline double dot(Point a, Point b) { return a.real() * b.real() + a.imag() * b.imag(); }
inline double cross(Point a, Point b) { return a.real() * b.imag() - a.imag() * b.real(); }
inline double length(Point a) { return std::sqrt(dot(a, a)); }

// Unlike std::clamp, it turns NaN into `low`, so that the result can index an array.
inline double clamped(double value, double low, double high) {
  return value > low ? std::min(value, high) : low;
}

// As std::atan2 to within 2e-5 rad, and with no branch (Abramowitz and Stegun, 4.4.47).
inline float bearing_of(float x, float y) {
  const float wide = std::abs(x);
  const float high = std::abs(y);
  const float ratio = std::min(wide, high) / std::max(std::max(wide, high), 1e-30f);
  const float r2 = ratio * ratio;
  const float tail = 0.180141f + r2 * (-0.085133f + r2 * 0.0208351f);
  float angle = ratio * (0.999866f + r2 * (-0.3302995f + r2 * tail));
  angle = high > wide ? float(kPi / 2) - angle : angle;
  angle = x < 0 ? float(kPi) - angle : angle;
  return std::copysign(angle, y);
}

// Where (N, 2 or more) points lie from the eye. Apart from its users' loops, this one vectorises.
struct PolarPoints {
  // The sectors are equal, and count anticlockwise from straight behind.
  PolarPoints(const Array<float>& points, Point eye, Index sector_count) {
    const auto rows = rows_of(points, 2);
    ranges.resize(rows.shape(0));
    sectors.resize(rows.shape(0));
    const float eye_x = eye.real(), eye_y = eye.imag(), count = sector_count;
    for (Index i = 0, size = rows.shape(0); i < size; ++i) {
      const float x = rows(i, 0) - eye_x, y = rows(i, 1) - eye_y;
      const float sector = (bearing_of(x, y) * float(0.5 / kPi) + 0.5f) * count;
      ranges[i] = std::sqrt(x * x + y * y);
      sectors[i] = int(sector > 0 ? std::min(sector, count - 1) : 0);
    }
  }

  std::vector<float> ranges;
  std::vector<int> sectors;
};

void bind_band_scan(py::module_& module);
void bind_depth(py::module_& module);
void bind_frames(py::module_& module);
void bind_grids(py::module_& module);
void bind_ground(py::module_& module);
void bind_movers(py::module_& module);
void bind_paths(py::module_& module);
void bind_search(py::module_& module);
void bind_shape_search(py::module_& module);
void bind_submap(py::module_& module);

}  // namespace pathlift
