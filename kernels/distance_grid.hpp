// A square grid that is indexed [x, y], for perception/local_map.py.
#pragma once

#include "kernels.hpp"

namespace pathlift {

// Exact distances to the marked cells. A row is worked out when it is first asked for.
class DistanceGrid {
 public:
  DistanceGrid(const DenseArray<bool>& marked, Point corner, double cell, double far)
      : side_(marked.shape(0)), corner_(corner), cell_(cell), scale_(1 / cell), far_(far) {
    require(marked.ndim() == 2 && marked.shape(1) == side_ && side_ > 1, "the grid must be square");
    reach_ = int16_t(clamped(std::ceil(far / cell) + 2, 1, kLongestReach));
    is_known_.assign(side_, false);
    distances_.resize(side_ * side_);
    measure_along_x(marked.data());
  }

  double cell() const { return cell_; }

  // Interpolated. A point outside the grid takes its border's value.
  double at(Point point) {
    const Point scaled = (point - corner_) * scale_;
    const double x = clamped(scaled.real(), 0, side_ - 1);
    const double y = clamped(scaled.imag(), 0, side_ - 1);
    const Index low_x = std::min(Index(x), side_ - 2);
    const Index low_y = std::min(Index(y), side_ - 2);
    const auto along_y = [&](Index number) {
      const float* cells = row(number) + low_y;
      return cells[0] + (y - low_y) * (cells[1] - cells[0]);
    };
    const double low = along_y(low_x);
    return std::min(cell_ * (low + (x - low_x) * (along_y(low_x + 1) - low)), far_);
  }

  // For (N, 2 or more) points.
  Array<double> at_each(const Array<double>& points) {
    const auto rows = rows_of(points, 2);
    Array<double> result(rows.shape(0));
    double* out = result.mutable_data();
    for (Index i = 0; i < rows.shape(0); ++i) out[i] = at({rows(i, 0), rows(i, 1)});
    return result;
  }

 private:
  static constexpr int kLongestReach = 127;  // cells; the sum of two such squares fits in 16 bits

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
  double scale_;  // cells in a metre
  double far_;    // m
  int16_t reach_;
  std::vector<int16_t> along_x_;  // cells to the nearest mark at the same y
  std::vector<float> distances_;  // cells
  std::vector<uint8_t> is_known_;
};

}  // namespace pathlift
