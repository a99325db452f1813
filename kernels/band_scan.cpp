// Depth readings to planar scans, for routes/sensing/scan.py.
#include "kernels.hpp"

namespace pathlift {
namespace {

struct Surface {
  double nearest = kInfinity;  // m
  double second = kInfinity;
  Point total = 0;  // of the offsets around that one
  int count = 0;
};

// Sorts (N, 3) readings by band of height and by bearing from the eye. It returns:
//  - (bands, bins) offsets of the nearest surface, which is the mean of the readings around the
//    second nearest, as one alone is speckle; NaN where there is none;
//  - (bands + 2, bins) ranges of the farthest reading, from the floor to the ceiling;
//  - the least and the greatest slope of any ray.
py::tuple sort_readings(const Array<float>& points, Point eye, double eye_height,
                        const DenseArray<double>& band_edges, Index bins, double floor_slack,
                        double max_range) {
  const auto rows = rows_of(points, 3);
  const Index bands = band_edges.size() - 1;
  require(bands > 0 && bins > 0, "a scan needs a band and a bin");
  const double* edges = band_edges.data();
  std::vector<Surface> surfaces(bands * bins);
  std::vector<double> farthest((bands + 2) * bins, 0.0);
  std::vector<std::pair<Index, Point>> solid;
  solid.reserve(rows.shape(0));
  const PolarPoints polar(points, eye, bins);
  double least_slope = 0, greatest_slope = 0;
  for (Index i = 0; i < rows.shape(0); ++i) {
    const double range = polar.ranges[i];
    const double height = rows(i, 2);
    if (!std::isfinite(range + height)) continue;
    const double slope = (height - eye_height) / std::max(range, 0.1);
    least_slope = std::min(least_slope, slope);
    greatest_slope = std::max(greatest_slope, slope);

    const bool is_floor = height < edges[0] + floor_slack * range;
    const Index level = is_floor ? 0 : std::lower_bound(edges, edges + bands + 1, height) - edges;
    const Index bin = polar.sectors[i];
    double& reach = farthest[level * bins + bin];
    reach = std::max(reach, std::min(range, max_range));
    if (level == 0 || level > bands) continue;
    const Index cell = (level - 1) * bins + bin;
    Surface& surface = surfaces[cell];
    surface.second = std::min(surface.second, std::max(surface.nearest, range));
    surface.nearest = std::min(surface.nearest, range);
    solid.emplace_back(cell, Point(rows(i, 0), rows(i, 1)) - eye);
  }
  for (const auto& [cell, offset] : solid) {
    Surface& surface = surfaces[cell];
    const double range = length(offset);
    const double noise = 0.04 + 0.011 * range * range;  // m
    if (std::abs(range - surface.second) >= noise) continue;
    surface.total += offset;
    surface.count += 1;
  }
  std::vector<Point> outline;
  for (const Surface& surface : surfaces) {
    // Only the mean is cut at the range. Cutting the readings would bend each wall there toward the
    // eye, into a corner that moves along with the robot.
    const Point mean = surface.count >= 2 ? surface.total / double(surface.count) : kNan;
    outline.push_back(length(mean) < max_range ? mean : kNan);
  }
  return py::make_tuple(Array<Point>({bands, bins}, outline.data()),
                        Array<double>({bands + 2, bins}, farthest.data()), least_slope,
                        greatest_slope);
}

}  // namespace

void bind_band_scan(py::module_& module) { module.def("sort_readings", &sort_readings); }

}  // namespace pathlift
