// Square grids that are indexed [x, y], for perception/local_map.py, voxel_filter.py and movers.py.
#include "kernels.hpp"

namespace pathlift {
namespace {

// Exact distances to the marked cells. A row is worked out when it is first asked for.
class DistanceGrid {
 public:
  DistanceGrid(const DenseArray<bool>& marked, Point corner, double cell, double far)
      : side_(marked.shape(0)), corner_(corner), cell_(cell), far_(far) {
    require(marked.ndim() == 2 && marked.shape(1) == side_ && side_ > 1, "the grid must be square");
    reach_ = int16_t(clamped(std::ceil(far / cell) + 2, 1, kLongestReach));
    is_known_.assign(side_, false);
    distances_.resize(side_ * side_);
    measure_along_x(marked.data());
  }

  // Interpolated, for (N, 2 or more) points. Those outside the grid take its border's value.
  Array<double> at(const Array<double>& points) {
    const auto rows = rows_of(points, 2);
    Array<double> result(rows.shape(0));
    double* out = result.mutable_data();
    const double last = side_ - 1;
    const double scale = 1 / cell_;
    for (Index i = 0; i < rows.shape(0); ++i) {
      const double x = clamped((rows(i, 0) - corner_.real()) * scale, 0, last);
      const double y = clamped((rows(i, 1) - corner_.imag()) * scale, 0, last);
      const Index low_x = Index(x + kOnTheRow);
      const Index low_y = std::min(Index(y), side_ - 2);
      const auto along_y = [&](Index number) {
        const float* cells = row(number) + low_y;
        return cells[0] + (y - low_y) * (cells[1] - cells[0]);
      };
      double distance = along_y(low_x);
      if (x - low_x > kOnTheRow) distance += (x - low_x) * (along_y(low_x + 1) - distance);
      out[i] = std::min(cell_ * distance, far_);
    }
    return result;
  }

 private:
  static constexpr int kLongestReach = 127;  // cells; the sum of two such squares fits in 16 bits
  // Cells. The search's places lie on every other row, which then is all that is worked out.
  static constexpr double kOnTheRow = 1e-7;

  void measure_along_x(const bool* marked) {
    along_x_.resize(side_ * side_);
    const Index side = side_;
    const int16_t reach = reach_;
    int16_t* cells = along_x_.data();
    const auto* marks = reinterpret_cast<const uint8_t*>(marked);
    for (Index i = 0; i < side * side; ++i) cells[i] = marks[i] ? 0 : reach;
    for (Index x = 1; x < side; ++x) spread(cells + (x - 1) * side, cells + x * side);
    for (Index x = side - 1; x > 0; --x) spread(cells + x * side, cells + (x - 1) * side);
  }

  void spread(const int16_t* from, int16_t* to) const {
    for (Index y = 0, side = side_; y < side; ++y) to[y] = std::min<int16_t>(to[y], from[y] + 1);
  }

  const float* row(Index x) {
    if (!is_known_[x]) measure_row(x);
    return &distances_[x * side_];
  }

  // The least of dx² + dy² over the columns within reach.
  void measure_row(Index x) {
    const Index side = side_;
    const int16_t limit = reach_ * reach_;
    const int16_t* along = &along_x_[x * side];
    std::vector<int16_t> padded(side + 2 * reach_, limit);
    int16_t* squares = &padded[reach_];
    for (Index y = 0; y < side; ++y) squares[y] = along[y] * along[y];
    std::vector<int16_t> least(squares, squares + side);
    for (int shift = 1; shift < reach_; ++shift) {
      const int16_t extra = shift * shift;
      for (Index y = 0; y < side; ++y) {
        const int16_t beside = std::min(squares[y - shift], squares[y + shift]) + extra;
        least[y] = std::min(least[y], beside);
      }
    }
    float* out = &distances_[x * side];
    for (Index y = 0; y < side; ++y) out[y] = std::sqrt(float(least[y]));
    is_known_[x] = true;
  }

  Index side_;
  Point corner_;  // the first cell's centre
  double cell_;   // m
  double far_;    // m
  int16_t reach_;
  std::vector<int16_t> along_x_;  // cells to the nearest mark at the same y
  std::vector<float> distances_;  // cells
  std::vector<uint8_t> is_known_;
};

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
      .def("at", &DistanceGrid::at);
  module.def("clusters", &clusters);
  module.def("flat_cells", &flat_cells);
  module.def("is_last_in_box", &is_last_in_box);
}

}  // namespace pathlift
