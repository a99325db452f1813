// Correlative scan matching, for routes/sensing/shape_search.py.
#include <pybind11/stl.h>

#include "scan.hpp"

namespace pathlift {
namespace {

constexpr int kShifts = 16;  // cells along each axis
constexpr int kRows = 4;     // of those shifts, whose sums fit in registers together
constexpr int kFacings = 8;
constexpr int kFull = 64;  // the reward for a point that lies right on a surface

int facing_of(Point normal) {
  return int(bearing_of(normal.real(), normal.imag()) * (kFacings / 2 / kPi) + kFacings + 0.5) %
         kFacings;
}

// The same points are tried against many places, so their cells at each heading are found once.
class ShapeSearch {
 public:
  ShapeSearch(const py::tuple& columns, int headings, double cell)
      : headings_(headings), cell_(cell) {
    const std::vector<SurfacePoint> points = surface_points(columns);
    require(points.size() < 32768 / kFull && headings > 0 && cell > 0, "the search is too large");
    double reach = 0;
    for (const SurfacePoint& point : points) {
      reach = std::max(reach, length(point.place));
      is_planar_ = point.band == kPlane;
    }
    require(reach < 200 * cell, "the search is too large");
    half_ = int(reach / cell) + kShifts / 2 + 2;
    size_ = 2 * half_ + 1;
    for (int heading = 0; heading < headings; ++heading) {
      const Motion turn(0, std::polar(1.0, 2 * kPi * heading / headings));
      for (const SurfacePoint& own : points) {
        const SurfacePoint point = own.moved(turn);
        const int corner = index_of(point.place) - kShifts / 2 * (size_ + 1);
        corners_.push_back(facing_of(point.normal) * size_ * size_ + corner);
      }
    }
  }

  // (count, 4): the best scores, from -1 to 1, with their poses in the scans' frame. Only headings
  // within `spread` of `yaw` are tried.
  Array<double> peaks(const PlacedScans& scans, int count, double yaw, double spread) const {
    const std::vector<std::int16_t> grid = rewards(scans);
    const int points = corners_.size() / headings_;
    constexpr std::int16_t kTaken = -32768;
    std::vector<std::int16_t> scores(headings_ * kShifts * kShifts, kTaken);
    for (int heading = 0; heading < headings_; ++heading) {
      if (std::abs(std::remainder(2 * kPi * heading / headings_ - yaw, 2 * kPi)) > spread) continue;
      for (int row = 0; row < kShifts; row += kRows) {
        add_up(&grid[row * size_], &corners_[heading * points], points,
               &scores[(heading * kShifts + row) * kShifts]);
      }
    }
    std::vector<double> found;
    for (int peak = 0; peak < count; ++peak) {
      std::int16_t most = kTaken;
      for (const std::int16_t score : scores) most = std::max(most, score);
      const int best = std::find(scores.begin(), scores.end(), most) - scores.begin();
      const int heading = best / (kShifts * kShifts), row = best / kShifts % kShifts;
      const int column = best % kShifts;
      found.insert(found.end(), {double(most) / kFull / std::max(points, 1),
                                 (column - kShifts / 2) * cell_, (row - kShifts / 2) * cell_,
                                 std::remainder(2 * kPi * heading / headings_, 2 * kPi)});
      for (int turn = -headings_ / 20; turn <= headings_ / 20; ++turn) {
        std::int16_t* plane = &scores[(heading + turn + headings_) % headings_ * kShifts * kShifts];
        for (int y = std::max(row - 3, 0); y <= std::min(row + 3, kShifts - 1); ++y) {
          std::fill(plane + y * kShifts + std::max(column - 3, 0),
                    plane + y * kShifts + std::min(column + 4, kShifts), kTaken);
        }
      }
    }
    return Array<double>({count, 4}, found.data());
  }

 private:
  // The points' rewards, for kRows rows of shifts. A wider vector than the processor's is slow.
  void add_up(const std::int16_t* grid, const int* corners, int points, std::int16_t* out) const {
    using Half = std::int16_t __attribute__((vector_size(kShifts), aligned(2), may_alias));
    Half sums[2 * kRows] = {};
    for (int i = 0; i < points; ++i) {
      for (int k = 0; k < 2 * kRows; ++k) {
        sums[k] += reinterpret_cast<const Half*>(grid + corners[i] + k / 2 * size_)[k % 2];
      }
    }
    for (int k = 0; k < 2 * kRows; ++k) reinterpret_cast<Half*>(out)[k] = sums[k];
  }

  bool is_inside(Point place) const {
    return std::max(std::abs(place.real()), std::abs(place.imag())) < (half_ - 1) * cell_;
  }

  int index_of(Point place) const {
    return int(place.imag() / cell_ + half_ + 0.5) * size_ + int(place.real() / cell_ + half_ + 0.5);
  }

  // For each facing: positive near a surface that faces so, and negative where rays have passed.
  std::vector<std::int16_t> rewards(const PlacedScans& scans) const {
    const int area = size_ * size_, band = is_planar_ ? kPlane : 0;
    std::vector<std::int16_t> grid(kFacings * area, 0);
    for (size_t number = 0; number < scans.size(); number += 2) {
      const auto& [pose, scan] = scans[number];
      const Motion motion(pose);
      const Point eye = motion(scan->eyes[band]);
      const Motion next(0, std::polar(1.0, 2 * kPi / scan->bins));
      Point ray = -motion.turn * std::polar(1.0, kPi / scan->bins);
      for (int bin = 0; bin < scan->bins; ++bin, ray = next(ray)) {
        const double far = std::min<double>(scan->far[band * scan->bins + bin], size_ * cell_);
        for (double range = scan->near[band]; range < far - cell_; range += 1.4 * cell_) {
          const Point place = eye + range * ray;
          if (is_inside(place)) grid[index_of(place)] = -kFull / 2;
        }
      }
    }
    for (int facing = 1; facing < kFacings; ++facing) {
      std::copy_n(grid.begin(), area, grid.begin() + facing * area);
    }
    std::vector<bool> is_drawn(kFacings * area);
    for (const auto& [pose, scan] : scans) {
      const Motion motion(pose);
      for (const SurfacePoint& own : scan->points) {
        if (is_planar_ ? own.band != kPlane : own.band >= kPlane) continue;
        const SurfacePoint point = own.moved(motion);
        if (!is_inside(point.place)) continue;
        const int facing = facing_of(point.normal), centre = index_of(point.place);
        if (is_drawn[facing * area + centre]) continue;
        is_drawn[facing * area + centre] = true;
        for (int turn = -1; turn <= 1; ++turn) {
          std::int16_t* at = &grid[(facing + turn + kFacings) % kFacings * area + centre];
          for (int i = 0; i < 9; ++i) {
            const int x = i % 3 - 1, y = i / 3 - 1;
            const std::int16_t reward = kFull * (8 - 3 * x * x - 3 * y * y - turn * turn) / 8;
            at[y * size_ + x] = std::max(at[y * size_ + x], reward);
          }
        }
      }
    }
    return grid;
  }

  int headings_;
  double cell_;
  bool is_planar_ = false;
  int half_, size_;           // cells from the grid's centre to its edge, and along its side
  std::vector<int> corners_;  // by heading and point: its cell in the grid, at the first shift
};

}  // namespace

void bind_shape_search(py::module_& module) {
  py::class_<ShapeSearch>(module, "ShapeSearch")
      .def(py::init<const py::tuple&, int, double>())
      .def("peaks", &ShapeSearch::peaks);
}

}  // namespace pathlift
