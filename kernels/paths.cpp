// Polylines of (N, 2) points, for geometry/paths.py, geometry/grid_graph.py and safety/sweep.py.
#include <numeric>

#include "kernels.hpp"

namespace pathlift {
namespace {

std::vector<double> lengths_along(const Array<double>& polyline) {
  const auto rows = rows_of(polyline, 2);
  std::vector<double> along(rows.shape(0), 0.0);
  for (Index i = 1; i < rows.shape(0); ++i) {
    along[i] = along[i - 1] + length({rows(i, 0) - rows(i - 1, 0), rows(i, 1) - rows(i - 1, 1)});
  }
  return along;
}

Array<double> arc_lengths(const Array<double>& polyline) {
  return to_array(lengths_along(polyline));
}

Array<double> resample(const Array<double>& polyline, double spacing) {
  const auto rows = rows_of(polyline, 2);
  const std::vector<double> along = lengths_along(polyline);
  require(!along.empty() && spacing > 0 && along.back() / spacing < 1e8,
          "a polyline needs a point, and a finite length");
  const Index last = rows.shape(0) - 1;
  const Index steps = Index(along.back() / spacing) + 1;
  Array<double> result({steps + 1, Index(2)});
  auto out = result.mutable_unchecked<2>();
  Index vertex = 0;
  for (Index i = 0; i <= steps; ++i) {
    const double wanted = i * (along.back() / steps);
    while (vertex < last && along[vertex + 1] <= wanted) ++vertex;
    const Index next = std::min(vertex + 1, last);
    const double step = along[next] - along[vertex];
    const double share = step > 0 ? (wanted - along[vertex]) / step : 0;
    for (int axis = 0; axis < 2; ++axis) {
      out(i, axis) = rows(vertex, axis) + share * (rows(next, axis) - rows(vertex, axis));
    }
  }
  return result;
}

// By a Gaussian of `sigma` points. Mirrored through its ends, the polyline keeps those.
Array<double> blurred(const Array<double>& polyline, double sigma) {
  const auto rows = rows_of(polyline, 2);
  require(sigma > 0 && sigma < 1e4, "sigma must be positive");
  const Index last = rows.shape(0) - 1;
  const auto value = [&](Index i, int axis) {
    if (i < 0) return 2 * rows(0, axis) - rows(std::min(-i, last), axis);
    if (i > last) return 2 * rows(last, axis) - rows(std::max<Index>(2 * last - i, 0), axis);
    return rows(i, axis);
  };
  const Index reach = std::lround(4 * sigma);
  std::vector<double> weights;
  for (Index i = -reach; i <= reach; ++i) weights.push_back(std::exp(-square(i / sigma) / 2));
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  Array<double> result({last + 1, Index(2)});
  auto out = result.mutable_unchecked<2>();
  for (Index i = 0; i <= last; ++i) {
    for (int axis = 0; axis < 2; ++axis) {
      double sum = 0;
      for (Index j = -reach; j <= reach; ++j) sum += weights[j + reach] * value(i + j, axis);
      out(i, axis) = sum / total;
    }
  }
  return result;
}

// Rows of x, y, yaw and distance, for a body that turns on the spot to face along each segment and
// then drives it. No point within `swing` of its centre moves farther than `step` between two.
Array<double> swept_poses(const Array<double>& polyline, double yaw, double swing, double step,
                          bool is_reverse) {
  const auto rows = rows_of(polyline, 2);
  require(rows.shape(0) > 0 && step > 0 && lengths_along(polyline).back() / step < 1e6,
          "a polyline needs a point, and a finite length");
  Point place(rows(0, 0), rows(0, 1));
  double along = 0;
  std::vector<double> poses{place.real(), place.imag(), yaw, along};
  for (Index i = 1; i < rows.shape(0); ++i) {
    const Point move = Point(rows(i, 0), rows(i, 1)) - place;
    if (length(move) < 1e-6) continue;
    const double turn = std::remainder(std::arg(move) + kPi * is_reverse - yaw, 2 * kPi);
    const int turns = int(std::ceil(swing * std::abs(turn) / step - 1e-6));
    for (int k = 1; k <= turns; ++k) {
      poses.insert(poses.end(), {place.real(), place.imag(), yaw + turn * k / turns, along});
    }
    yaw += turn;
    const int steps = int(std::ceil(length(move) / step));
    for (int k = 1; k <= steps; ++k) {
      const Point at = place + move * (double(k) / steps);
      poses.insert(poses.end(), {at.real(), at.imag(), yaw, along + length(move) * k / steps});
    }
    place += move;
    along += length(move);
  }
  return Array<double>({Index(poses.size() / 4), Index(4)}, poses.data());
}

}  // namespace

void bind_paths(py::module_& module) {
  module.def("arc_lengths", &arc_lengths);
  module.def("blurred", &blurred);
  module.def("resample", &resample);
  module.def("swept_poses", &swept_poses);
}

}  // namespace pathlift
