// Scan matching, for routes/sensing/submap.py and routes/sensing/registration.py.
#include "kernels.hpp"

namespace pathlift {
namespace {

struct SurfacePoint {
  Point place;
  Point normal;
  Index band;
  double deviation;  // m, along the normal
  Index number;      // in the arrays that it came from
};

// From a SurfacePoints, which is a tuple of four arrays.
std::vector<SurfacePoint> surface_points(const py::tuple& columns) {
  const auto places = columns[0].cast<DenseArray<Point>>();
  const auto normals = columns[1].cast<DenseArray<Point>>();
  const auto bands = columns[2].cast<DenseArray<Index>>();
  const auto deviations = columns[3].cast<DenseArray<double>>();
  const Index count = places.size();
  require(normals.size() == count && bands.size() == count && deviations.size() == count,
          "each point needs a normal, a band and a deviation");
  std::vector<SurfacePoint> points;
  points.reserve(count);
  for (Index i = 0; i < count; ++i) {
    if (std::isnan(places.data()[i].real())) continue;
    points.push_back(
        {places.data()[i], normals.data()[i], bands.data()[i], deviations.data()[i], i});
  }
  return points;
}

bool comes_before(const SurfacePoint& a, const SurfacePoint& b) {
  return a.band != b.band ? a.band < b.band : a.place.real() < b.place.real();
}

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

class SurfaceIndex {
 public:
  // A radian between two normals counts as `normal_weight` metres.
  SurfaceIndex(const py::tuple& points, double normal_weight)
      : points_(surface_points(points)), normal_weight_(normal_weight) {
    std::sort(points_.begin(), points_.end(), comes_before);
  }

  // Which points have a partner within `reach`, and lie on its surface.
  Array<bool> is_matched(const py::tuple& points, double reach, double tolerance) const {
    Array<bool> result(Index(py::len(points[0])));
    std::fill_n(result.mutable_data(), result.size(), false);
    for (const SurfacePoint& point : surface_points(points)) {
      const SurfacePoint* partner = nearest(point, reach);
      if (!partner) continue;
      const double gap = std::abs(dot(point.place - partner->place, partner->normal));
      const double deviation = length({point.deviation, partner->deviation});
      result.mutable_data()[point.number] = gap < tolerance + deviation;
    }
    return result;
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
      const SurfacePoint* partner = nearest(point, reach);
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
  // In the same band. It looks outward along x, until nothing can be nearer.
  const SurfacePoint* nearest(const SurfacePoint& point, double reach) const {
    const SurfacePoint* best = nullptr;
    double least = reach * reach;
    const auto start = std::lower_bound(points_.begin(), points_.end(), point, comes_before);
    const auto consider = [&](const SurfacePoint& other) {
      const Point offset = other.place - point.place;
      if (other.band != point.band || square(offset.real()) >= least) return false;
      const Point tilt = normal_weight_ * (other.normal - point.normal);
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

  std::vector<SurfacePoint> points_;  // by band, and then by x
  double normal_weight_;
};

}  // namespace

void bind_registration(py::module_& module) {
  py::class_<SurfaceIndex>(module, "SurfaceIndex")
      .def(py::init<const py::tuple&, double>())
      .def("is_matched", &SurfaceIndex::is_matched)
      .def("normal_equations", &SurfaceIndex::normal_equations);
}

}  // namespace pathlift
