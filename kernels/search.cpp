// The search for a way over the floor, for planning/detour_planner.py.
#include <queue>

#include "kernels.hpp"

namespace pathlift {
namespace {

constexpr int kMoves[16][2] = {{0, 1},  {1, 0},  {1, 1},   {1, -1}, {1, 2},   {2, 1},
                               {1, -2}, {2, -1}, {0, -1},  {-1, 0}, {-1, -1}, {-1, 1},
                               {-1, -2}, {-2, -1}, {-1, 2}, {-2, 1}};

// A* over a square grid. A cell costs `cost` for each metre, which is infinite where it is barred,
// and a way pays `end_cost` for its last cell. `remaining` never exceeds what is still to pay.
// Returns the flat indices of the cheapest way's cells after `start`, and its total.
py::tuple cheapest_way(const DenseArray<double>& cost, const DenseArray<double>& end_cost,
                       const DenseArray<double>& remaining, Index start, double spacing) {
  const Index count = cost.size();
  const Index side = Index(std::lround(std::sqrt(double(count))));
  require(side * side == count && end_cost.size() == count && remaining.size() == count,
          "the grids must be square, and of one size");
  require(start >= 0 && start < count, "the start must lie in the grid");
  const double* costs = cost.data();
  const double* bounds = remaining.data();
  std::array<double, 16> half_lengths;
  for (int move = 0; move < 16; ++move) {
    half_lengths[move] = spacing / 2 * std::hypot(kMoves[move][0], kMoves[move][1]);
  }

  std::vector<double> spent(count, kInfinity);
  std::vector<Index> previous(count, -1);
  std::vector<uint8_t> is_done(count, false);
  using Entry = std::pair<double, Index>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
  spent[start] = 0;
  queue.emplace(0, start);
  Index end = start;
  double total = kInfinity;
  while (!queue.empty() && queue.top().first < total) {
    const Index cell = queue.top().second;
    queue.pop();
    if (is_done[cell]) continue;
    is_done[cell] = true;
    if (spent[cell] + end_cost.data()[cell] < total) {
      total = spent[cell] + end_cost.data()[cell];
      end = cell;
    }
    const Index from_x = cell / side;
    const Index from_y = cell % side;
    for (int move = 0; move < 16; ++move) {
      const Index x = from_x + kMoves[move][0];
      const Index y = from_y + kMoves[move][1];
      if (x < 0 || x >= side || y < 0 || y >= side) continue;
      const Index next = x * side + y;
      const double sum = spent[cell] + (costs[cell] + costs[next]) * half_lengths[move];
      if (sum < spent[next] && !is_done[next]) {
        spent[next] = sum;
        previous[next] = cell;
        queue.emplace(sum + bounds[next], next);
      }
    }
  }

  std::vector<Index> way;
  for (Index cell = end; cell != start; cell = previous[cell]) way.push_back(cell);
  std::reverse(way.begin(), way.end());
  return py::make_tuple(to_array(way), total);
}

// From each of (N, 2) places to the nearest of (M, 2) others; infinite if there is none.
Array<double> nearest_distances(const Array<double>& places, const Array<double>& others) {
  const auto rows = rows_of(places, 2);
  const auto targets = rows_of(others, 2);
  const Index count = rows.shape(0);
  std::vector<double> xs(count), ys(count), least(count, kInfinity);
  for (Index i = 0; i < count; ++i) {
    xs[i] = rows(i, 0);
    ys[i] = rows(i, 1);
  }
  for (Index j = 0; j < targets.shape(0); ++j) {
    const double x = targets(j, 0);
    const double y = targets(j, 1);
    for (Index i = 0; i < count; ++i) {
      least[i] = std::min(least[i], square(xs[i] - x) + square(ys[i] - y));
    }
  }
  for (double& value : least) value = std::sqrt(value);
  return to_array(least);
}

}  // namespace

void bind_search(py::module_& module) {
  module.def("cheapest_way", &cheapest_way);
  module.def("nearest_distances", &nearest_distances);
}

}  // namespace pathlift
