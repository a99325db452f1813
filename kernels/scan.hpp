// A scan as routes/sensing/scan.py defines it.
#pragma once

#include <memory>

#include "kernels.hpp"

namespace pathlift {

constexpr int kPlane = 4;  // the band of a planar LiDAR; those under it are a depth camera's
constexpr int kPaint = 5;

// A pose on the floor.
struct Motion {
  Motion(const std::array<double, 3>& pose)
      : shift(pose[0], pose[1]), turn(std::polar(1.0, pose[2])) {}
  Motion(Point shift, Point turn) : shift(shift), turn(turn) {}

  Point rotated(Point p) const {
    return {p.real() * turn.real() - p.imag() * turn.imag(),
            p.real() * turn.imag() + p.imag() * turn.real()};
  }
  Point operator()(Point place) const { return rotated(place) + shift; }
  Motion inverse() const { return {-shift * std::conj(turn), std::conj(turn)}; }

  Point shift;
  Point turn;
};

struct SurfacePoint {
  Point place;
  Point normal;
  int band;
  double deviation;  // m, along the normal
  bool is_loose;
  double share = 1;  // of the patch of surface that it lies on
  bool is_tall = false;  // That patch reaches a depth camera's top band.

  SurfacePoint moved(const Motion& motion) const {
    return {motion(place), motion.rotated(normal), band, deviation, is_loose, share, is_tall};
  }
};

// From a SurfacePoints, which is a tuple of five arrays.
std::vector<SurfacePoint> surface_points(const py::tuple& columns);

struct Scan {
  Scan(const py::tuple& points, const DenseArray<Point>& eyes, const DenseArray<float>& near,
       const DenseArray<float>& far);

  // Whether a ray of that band passed through this body-frame place.
  bool saw_through(Point place, int band) const {
    const Point offset = place - eyes[band];
    const float squared = dot(offset, offset);
    if (squared < square(near[band]) || squared > square(farthest[band])) return false;
    const float bearing = bearing_of(offset.real(), offset.imag());
    const int bin = int(clamped((bearing * (0.5 / kPi) + 0.5) * bins, 0, bins - 1));
    return squared < square(far[band * bins + bin]);
  }

  std::vector<SurfacePoint> points;
  std::vector<Point> eyes;
  std::vector<float> near, far, farthest;
  int bins;
};

using PlacedScans = std::vector<std::pair<std::array<double, 3>, std::shared_ptr<Scan>>>;

}  // namespace pathlift
