// The readings of one thing that may be a person, for perception/sightings.py.
#include "kernels.hpp"

namespace pathlift {
namespace {

// Sums up (N, 3) readings as the eye sees them. The result is that module's _Silhouette, with
// `count` samples.
py::tuple silhouette(const Array<double>& points, Point eye, Index count) {
  const auto rows = rows_of(points, 3);
  const Index size = rows.shape(0);
  require(size > 0 && count > 1, "a silhouette needs readings");
  Point centre = 0;
  double height = 0, lowest = kInfinity, highest = -kInfinity;
  for (Index i = 0; i < size; ++i) {
    centre += Point(rows(i, 0), rows(i, 1)) / double(size);
    height += rows(i, 2) / size;
    lowest = std::min(lowest, rows(i, 2));
    highest = std::max(highest, rows(i, 2));
  }
  require(std::isfinite(length(centre)), "the readings must be finite");
  const Point ray = (centre - eye) / std::max(length(centre - eye), 1e-9);
  std::vector<std::pair<double, Index>> across;
  for (Index i = 0; i < size; ++i) {
    across.emplace_back(cross(ray, Point(rows(i, 0), rows(i, 1)) - centre), i);
  }
  std::sort(across.begin(), across.end());
  Array<double> samples({count, Index(3)});
  auto out = samples.mutable_unchecked<2>();
  for (Index i = 0; i < count; ++i) {
    const Index chosen = across[i * (size - 1) / (count - 1)].second;
    for (int axis = 0; axis < 3; ++axis) out(i, axis) = rows(chosen, axis);
  }
  return py::make_tuple(centre, height, ray, across.front().first, across.back().first,
                        highest - lowest, samples);
}

}  // namespace

void bind_movers(py::module_& module) { module.def("silhouette", &silhouette); }

}  // namespace pathlift
