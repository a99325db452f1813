// The floor under a depth frame, for perception/ground_cells.py.
#include "kernels.hpp"

namespace pathlift {
namespace {

struct Cell {
  double lowest = kInfinity;  // m
  double ranges = 0;          // summed, as the heights are
  double heights = 0;
  int count = 0;
  bool is_occupied = false;
};

// The flat indices of the polar cells that hold a flat surface, with its mean range and height.
py::tuple ground_cells(const Array<float>& points, Point eye, double ceiling, Index sectors,
                       Index rings, const py::object& tracing) {
  const auto rows = rows_of(points, 3);
  const double ring = constant(tracing, "RING");
  const double thickness = constant(tracing, "THICKNESS");
  const double headroom = constant(tracing, "HEADROOM");
  struct Reading {
    Index cell;
    double range, height;
  };
  std::vector<Reading> readings;
  readings.reserve(rows.shape(0));
  std::vector<Cell> cells(sectors * rings);
  const PolarPoints polar(points, eye, sectors);
  for (Index i = 0; i < rows.shape(0); ++i) {
    const double range = polar.ranges[i];
    const double height = rows(i, 2);
    if (!(range / ring < rings && height < ceiling)) continue;
    const Index cell = polar.sectors[i] * rings + Index(range / ring);
    cells[cell].lowest = std::min(cells[cell].lowest, height);
    readings.push_back({cell, range, height});
  }
  for (const Reading& reading : readings) {
    Cell& cell = cells[reading.cell];
    const double above = reading.height - cell.lowest;
    if (above < thickness) {
      cell.count += 1;
      cell.ranges += reading.range;
      cell.heights += reading.height;
    } else if (above < headroom) {
      cell.is_occupied = true;
    }
  }
  std::vector<Index> flat;
  std::vector<double> ranges, heights;
  for (Index i = 0; i < sectors * rings; ++i) {
    if (cells[i].count == 0 || cells[i].is_occupied) continue;
    flat.push_back(i);
    ranges.push_back(cells[i].ranges / cells[i].count);
    heights.push_back(cells[i].heights / cells[i].count);
  }
  return py::make_tuple(to_array(flat), to_array(ranges), to_array(heights));
}

// One reweighted least-squares fit of a plane through the origin for each of the tolerances.
Point fit_slopes(const Array<double>& points, Point start, double inertia,
                 const py::tuple& tolerances) {
  const auto rows = rows_of(points, 3);
  Point slopes = start;
  for (const py::handle& each : tolerances) {
    const double tolerance = each.cast<double>();
    double xx = inertia, xy = 0, yy = inertia;
    Point right_side = inertia * start;
    for (Index i = 0; i < rows.shape(0); ++i) {
      const Point place(rows(i, 0), rows(i, 1));
      const double miss = (rows(i, 2) - dot(slopes, place)) / tolerance;
      const double weight = 1 / square(1 + miss * miss);
      xx += weight * place.real() * place.real();
      xy += weight * place.real() * place.imag();
      yy += weight * place.imag() * place.imag();
      right_side += weight * rows(i, 2) * place;
    }
    slopes = Point(dot(right_side, {yy, -xy}), dot(right_side, {-xy, xx})) / (xx * yy - xy * xy);
  }
  return slopes;
}

}  // namespace

void bind_ground(py::module_& module) {
  module.def("ground_cells", &ground_cells);
  module.def("fit_slopes", &fit_slopes);
}

}  // namespace pathlift
