// Scans in one frame, and matching against them, for routes/sensing/submap.py and registration.py.
#include <pybind11/stl.h>

#include <unordered_map>
#include <utility>

#include "scan.hpp"

namespace pathlift {

std::vector<SurfacePoint> surface_points(const py::tuple& columns) {
  const auto places = columns[0].cast<DenseArray<Point>>();
  const auto normals = columns[1].cast<DenseArray<Point>>();
  const auto bands = columns[2].cast<DenseArray<int>>();
  const auto deviations = columns[3].cast<DenseArray<double>>();
  const auto loose = columns[4].cast<DenseArray<bool>>();
  const Index count = places.size();
  require(normals.size() == count && bands.size() == count && deviations.size() == count &&
              loose.size() == count,
          "the points' columns differ in length");
  std::vector<SurfacePoint> points;
  points.reserve(count);
  for (Index i = 0; i < count; ++i) {
    require(bands.data()[i] >= 0 && bands.data()[i] <= kPaint, "there is no such band");
    if (!std::isfinite(length(places.data()[i]) + length(normals.data()[i]))) continue;
    points.push_back({places.data()[i], normals.data()[i], bands.data()[i], deviations.data()[i],
                      loose.data()[i]});
  }
  return points;
}

Scan::Scan(const py::tuple& points, const DenseArray<Point>& eyes, const DenseArray<float>& near,
           const DenseArray<float>& far)
    : points(surface_points(points)),
      eyes(eyes.data(), eyes.data() + eyes.size()),
      near(near.data(), near.data() + near.size()),
      far(far.data(), far.data() + far.size()),
      bins(far.size() / kPaint) {
  require(eyes.size() == kPaint && near.size() == kPaint && bins > 0,
          "each band needs an eye and its ranges");
  for (int band = 0; band < kPaint; ++band) {
    farthest.push_back(*std::max_element(far.data() + band * bins, far.data() + (band + 1) * bins));
  }
}

namespace {

bool comes_before(const SurfacePoint& a, const SurfacePoint& b) {
  return a.band != b.band ? a.band < b.band : a.place.real() < b.place.real();
}

// The same for points of one kind that lie in one square, and face one of four ways.
std::int64_t cell_of(const SurfacePoint& point, double size, int kind) {
  const Point n = point.normal;
  const int facing = std::abs(n.real()) > std::abs(n.imag()) ? n.real() > 0 : 2 + (n.imag() > 0);
  const auto index = [size](double x) { return std::int64_t(clamped(x / size + 32768.5, 0, 65535)); };
  return ((index(point.place.real()) * 65536 + index(point.place.imag())) * 4 + facing) * 8 + kind;
}

// Depth, a planar LiDAR, or paint.
int sensor_of(const SurfacePoint& point) { return std::max(point.band - kPlane + 1, 0); }

// A point and its partner, as one equation in (x, y, yaw).
struct Constraint {
  std::array<double, 3> jacobian;
  double residual;
  double variance;  // of the residual, by the two points alone
  double weight;

  double variance_with(const double* pose_covariance) const {
    double sum = variance;
    for (int i = 0; i < 9; ++i) sum += jacobian[i / 3] * pose_covariance[i] * jacobian[i % 3];
    return sum;
  }
};

class Submap {
 public:
  Submap(const PlacedScans& scans, const py::object& scales)
      : normal_weight_(constant(scales, "normal_weight")),
        match_reach_(constant(scales, "match_reach")),
        run_on_(constant(scales, "run_on")),
        tolerance_(constant(scales, "tolerance")),
        margin_(constant(scales, "margin")) {
    struct Cell {
      SurfacePoint surest;
      int scans;
      const Scan* last;
    };
    std::vector<Cell> cells;
    std::unordered_map<std::int64_t, size_t> numbers;
    const double spacing = constant(scales, "spacing");
    for (const auto& [pose, scan] : scans) {
      require(bool(scan), "a scan is missing");
      const Motion motion(pose);
      scans_.emplace_back(motion.inverse(), scan);
      for (const SurfacePoint& own : scan->points) {
        const SurfacePoint point = own.moved(motion);
        const auto [at, is_new] = numbers.try_emplace(cell_of(point, spacing, point.band), cells.size());
        if (is_new) cells.push_back({point, 0, nullptr});
        Cell& cell = cells[at->second];
        const bool is_loose = cell.surest.is_loose && point.is_loose;
        if (point.deviation < cell.surest.deviation) cell.surest = point;
        cell.surest.is_loose = is_loose;
        cell.scans += std::exchange(cell.last, scan.get()) != scan.get();
      }
    }
    for (const auto& [point, seen, _] : cells) {
      // A camera sees through a person's place only near the floor, as its view is narrow.
      SurfacePoint foot = point;
      foot.band = 0;
      const bool is_raised = point.band > 0 && point.band < kPlane;
      if (point.is_loose && is_raised && is_seen_through(foot, 1)) continue;
      if (!is_seen_through(point, point.is_loose ? 1 : seen + 1)) points_.push_back(point);
    }
    std::sort(points_.begin(), points_.end(), comes_before);

    struct Patch {
      int points;
      bool is_tall;
    };
    std::unordered_map<std::int64_t, Patch> patches;
    const double size = constant(scales, "patch");
    const auto patch_of = [&](const SurfacePoint& point) -> Patch& {
      return patches[cell_of(point, size, point.band == kPaint)];
    };
    for (const auto& point : points_) {
      Patch& patch = patch_of(point);
      ++patch.points;
      patch.is_tall |= point.band == kPlane - 1;
    }
    Point quadrupled = 0;  // Its angle is four times that of the walls.
    for (SurfacePoint& point : points_) {
      const Patch& patch = patch_of(point);
      point.share = 1.0 / patch.points;
      point.is_tall = patch.is_tall;
      quadrupled += point.share * std::pow(point.normal, 4);
      has_sensor_[sensor_of(point)] = true;
    }
    axis_ = std::polar(1.0, std::arg(quadrupled) / 4);
  }

  py::tuple points() const {
    std::vector<Point> places, normals;
    std::vector<int> bands;
    std::vector<double> deviations;
    Array<bool> loose(Index(points_.size()));
    for (const SurfacePoint& point : points_) {
      loose.mutable_data()[places.size()] = point.is_loose;
      places.push_back(point.place);
      normals.push_back(point.normal);
      bands.push_back(point.band);
      deviations.push_back(point.deviation);
    }
    return py::make_tuple(to_array(places), to_array(normals), to_array(bands),
                          to_array(deviations), loose);
  }

  // Patches of surface, by the two directions that they face: the columns of an Agreement.
  // `pose` is the live submap's frame in this one's.
  Array<double> compare(const Submap& live, const std::array<double, 3>& pose) const {
    enum { kTotal, kMatched, kAdded, kTall, kMissing, kRepainted, kLoose, kDisplaced, kColumns };
    std::array<double, 2 * kColumns> table{};
    const auto count = [&](const SurfacePoint& point, int column) {
      table[2 * column + (square(dot(point.normal, live.axis_)) < 0.5)] += point.share;
    };
    const Motion motion(pose), back = motion.inverse();
    for (const SurfacePoint& own : live.points_) {
      if (!has_sensor_[sensor_of(own)]) continue;
      SurfacePoint point = own.moved(motion);
      count(own, kTotal);
      if (is_matched(point)) {
        count(own, kMatched);
      } else if (point.band == kPaint) {
        point.band = 1;
        if (nearest(point, margin_, 0)) count(own, kRepainted);
      } else if (is_seen_through(point, 1)) {
        count(own, point.is_loose ? kLoose : kAdded);
        if (point.is_tall && !point.is_loose) count(own, kTall);
      } else if (!point.is_loose && nearest(point, match_reach_, normal_weight_)) {
        count(own, kDisplaced);
      }
    }
    for (const SurfacePoint& own : points_) {
      const SurfacePoint point = own.moved(back);
      if (!live.is_seen_through(point, 1) || live.is_matched(point)) continue;
      count(point, point.is_loose ? kLoose : kMissing);
    }
    return Array<double>({int(kColumns), 2}, table.data());
  }

  // The live submap's patches that lie on this one, by how exactly they do: the firm ones, and all.
  std::array<double, 2> closeness(const Submap& live, const std::array<double, 3>& pose) const {
    const Motion motion(pose);
    std::array<double, 2> sums{};
    for (const SurfacePoint& own : live.points_) {
      const SurfacePoint point = own.moved(motion);
      const SurfacePoint* partner = nearest(point, match_reach_, normal_weight_);
      // A wall runs on past its last point. What has just come into range would otherwise speak for
      // the pose that has moved least.
      if (!partner) partner = nearest(point, run_on_, normal_weight_ * run_on_ / match_reach_);
      if (!partner) continue;
      const Constraint one = constraint_of(point, *partner, 0);
      const double share = point.share / (1 + square(one.residual) / (4 * one.variance));
      sums[0] += point.is_loose ? 0 : share;
      sums[1] += share;
    }
    return sums;
  }

  // The 3x3 information and the gradient of the point-to-line errors, at that pose. `slack` is the
  // covariance within which the pose may still be wrong. An error beyond `gate` deviations, by the
  // `prior` covariance, does not count at all.
  py::tuple normal_equations(const py::tuple& points, Point position, double yaw,
                             const DenseArray<double>& prior, const DenseArray<double>& slack,
                             double reach, double gate, double glancing) const {
    require(prior.size() == 9 && slack.size() == 9, "a covariance is 3x3");
    std::vector<Constraint> constraints;
    const Point turn = std::polar(1.0, yaw);
    for (SurfacePoint point : surface_points(points)) {
      const Point lever = point.place * turn;
      point.place = lever + position;
      point.normal *= turn;
      const SurfacePoint* partner = nearest(point, reach, normal_weight_);
      if (!partner || dot(point.normal, partner->normal) <= 0.5) continue;
      Constraint one = constraint_of(point, *partner, lever);
      if (square(one.residual) > square(gate) * one.variance_with(prior.data())) continue;
      // Geman-McClure's weight, as wide as the residual that is still to be expected.
      one.weight /= square(1 + square(one.residual) / (4 * one.variance_with(slack.data())));
      constraints.push_back(one);
    }
    drop_glancing_parts(constraints, glancing);
    std::vector<double> information(9, 0.0), gradient(3, 0.0);
    for (const auto& [jacobian, residual, variance, weight] : constraints) {
      for (int i = 0; i < 3; ++i) {
        gradient[i] += weight * jacobian[i] * residual;
        for (int j = 0; j < 3; ++j) information[3 * i + j] += weight * jacobian[i] * jacobian[j];
      }
    }
    return py::make_tuple(Array<double>({3, 3}, information.data()), to_array(gradient));
  }

 private:
  bool is_matched(const SurfacePoint& point) const {
    const SurfacePoint* partner = nearest(point, match_reach_, normal_weight_);
    if (!partner) return false;
    const double gap = std::abs(dot(point.place - partner->place, partner->normal));
    return gap < tolerance_ + length({point.deviation, partner->deviation});
  }

  // By at least so many scans. Each must have seen a margin behind the surface too.
  bool is_seen_through(const SurfacePoint& point, int times) const {
    if (point.band == kPaint) return false;
    const Point behind = point.place - (margin_ + point.deviation) * point.normal;
    for (const auto& [back, scan] : scans_) {
      times -= scan->saw_through(back(behind), point.band) &&
               scan->saw_through(back(point.place), point.band);
      if (times == 0) return true;
    }
    return false;
  }

  // In the same band. It looks outward along x, until nothing can be nearer.
  const SurfacePoint* nearest(const SurfacePoint& point, double reach, double normal_weight) const {
    const SurfacePoint* best = nullptr;
    double least = reach * reach;
    const auto start = std::lower_bound(points_.begin(), points_.end(), point, comes_before);
    const auto consider = [&](const SurfacePoint& other) {
      const Point offset = other.place - point.place;
      if (other.band != point.band || square(offset.real()) >= least) return false;
      const Point tilt = normal_weight * (other.normal - point.normal);
      const double distance = dot(offset, offset) + dot(tilt, tilt);
      if (distance < least) {
        least = distance;
        best = &other;
      }
      return true;
    };
    for (auto other = start; other != points_.end() && consider(*other);) ++other;
    for (auto other = start; other != points_.begin() && consider(*(other - 1));) --other;
    return best;
  }

  static Constraint constraint_of(const SurfacePoint& point, const SurfacePoint& partner,
                                  Point lever) {
    const Point normal = partner.normal;
    const double variance = square(point.deviation) + square(partner.deviation);
    const double residual = dot(point.place - partner.place, normal);
    return {{normal.real(), normal.imag(), cross(lever, normal)}, residual, variance, 1 / variance};
  }

  // In a corridor, noise in the walls' normals would seem to tell the distance along it.
  static void drop_glancing_parts(std::vector<Constraint>& constraints, double glancing) {
    Point doubled = 0;  // Its angle is twice that of the strongest direction.
    for (const Constraint& one : constraints) {
      const Point normal(one.jacobian[0], one.jacobian[1]);
      doubled += one.weight * normal * normal;
    }
    const Point weakest = std::polar(1.0, (std::arg(doubled) + kPi) / 2);
    for (Constraint& one : constraints) {
      const double along = dot({one.jacobian[0], one.jacobian[1]}, weakest);
      if (std::abs(along) >= glancing) continue;
      one.jacobian[0] -= along * weakest.real();
      one.jacobian[1] -= along * weakest.imag();
    }
  }

  double normal_weight_, match_reach_, run_on_, tolerance_, margin_;
  std::vector<SurfacePoint> points_;  // by band, and then by x
  std::vector<std::pair<Motion, std::shared_ptr<Scan>>> scans_;  // from this frame to each one's
  std::array<bool, 3> has_sensor_{};
  Point axis_;
};

}  // namespace

void bind_submap(py::module_& module) {
  py::class_<Scan, std::shared_ptr<Scan>>(module, "Scan")
      .def(py::init<const py::tuple&, const DenseArray<Point>&, const DenseArray<float>&,
                    const DenseArray<float>&>());
  py::class_<Submap>(module, "Submap")
      .def(py::init<const PlacedScans&, const py::object&>())
      .def("points", &Submap::points)
      .def("compare", &Submap::compare)
      .def("closeness", &Submap::closeness)
      .def("normal_equations", &Submap::normal_equations);
}

}  // namespace pathlift
