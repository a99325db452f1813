// Square grids that are indexed [x, y], for perception/local_map.py, obstacle_points.py and sightings.py.
#include "distance_grid.hpp"

namespace pathlift {
namespace {

Index nearest_cell(double offset, Index side) { return Index(clamped(offset + 0.5, 0, side - 1)); }

Array<Index> flat_cells(const Array<double>& points, Point corner, double cell, Index side) {
  const auto rows = rows_of(points, 2);
  Array<Index> result(rows.shape(0));
  Index* out = result.mutable_data();
  for (Index i = 0; i < rows.shape(0); ++i) {
    const Index x = nearest_cell((rows(i, 0) - corner.real()) / cell, side);
    const Index y = nearest_cell((rows(i, 1) - corner.imag()) / cell, side);
    out[i] = x * side + y;
  }
  return result;
}

// Marks the last of the points in each box. The boxes have these sizes, and one lies at `centre`.
Array<bool> is_last_in_box(const Array<double>& points, Point centre, double width, double height) {
  const auto rows = rows_of(points, 3);
  constexpr Index kSide = 1 << 20;  // boxes along each axis
  int bits = 4;
  while ((Index(1) << bits) < 2 * rows.shape(0)) ++bits;
  std::vector<Index> taken(Index(1) << bits, -1);  // a hash set, with open addressing
  Array<bool> result(rows.shape(0));
  bool* out = result.mutable_data();
  for (Index i = rows.shape(0) - 1; i >= 0; --i) {
    const Index x = nearest_cell((rows(i, 0) - centre.real()) / width + kSide / 2, kSide);
    const Index y = nearest_cell((rows(i, 1) - centre.imag()) / width + kSide / 2, kSide);
    const Index z = nearest_cell(rows(i, 2) / height + kSide / 2, kSide);
    const Index box = (x * kSide + y) * kSide + z;
    size_t slot = (uint64_t(box) * 0x9E3779B97F4A7C15) >> (64 - bits);
    while (taken[slot] >= 0 && taken[slot] != box) slot = (slot + 1) & (taken.size() - 1);
    out[i] = taken[slot] != box;
    taken[slot] = box;
  }
  return result;
}

// Groups the flat indices of cells that touch, also at a corner. Returns the cluster of each
// index, and the diagonal of each cluster's bounding box, in cells.
py::tuple clusters(const DenseArray<Index>& cells, Index rows, Index columns) {
  constexpr int kEmpty = -2, kUnvisited = -1;
  const Index stride = columns + 2;  // with an empty border
  std::vector<int> grid((rows + 2) * stride, kEmpty);
  std::vector<Index> found(cells.data(), cells.data() + cells.size());
  for (Index& cell : found) {
    require(cell >= 0 && cell < rows * columns, "a cell must lie in the grid");
    cell += 2 * (cell / columns) + stride + 1;
    grid[cell] = kUnvisited;
  }
  std::vector<double> diagonals;
  std::vector<Index> members;
  for (Index& cell : found) {
    if (grid[cell] == kUnvisited) {
      grid[cell] = int(diagonals.size());
      members.assign(1, cell);
      Index left = stride, right = 0;
      for (size_t i = 0; i < members.size(); ++i) {
        const Index here = members[i];
        left = std::min(left, here % stride);
        right = std::max(right, here % stride);
        for (Index row : {here - stride, here, here + stride}) {
          for (Index other : {row - 1, row, row + 1}) {
            if (grid[other] != kUnvisited) continue;
            grid[other] = grid[cell];
            members.push_back(other);
          }
        }
      }
      const auto [first, last] = std::minmax_element(members.begin(), members.end());
      diagonals.push_back(std::hypot(right - left + 1, *last / stride - *first / stride + 1));
    }
    cell = grid[cell];
  }
  return py::make_tuple(to_array(found), to_array(diagonals));
}

}  // namespace

void bind_grids(py::module_& module) {
  py::class_<DistanceGrid>(module, "DistanceGrid")
      .def(py::init<const DenseArray<bool>&, Point, double, double>())
      .def("at", &DistanceGrid::at_each);
  module.def("clusters", &clusters);
  module.def("flat_cells", &flat_cells);
  module.def("is_last_in_box", &is_last_in_box);
}

}  // namespace pathlift
