// The search for a way over the floor, for planning/search.py.
//
// It is a hybrid A*: poses are continuous, and cells only prune them. Its heuristic is the cost to
// go of the body's inscribed disc, from a backward search over the cells that runs on demand.
#include <queue>

#include "floor_cost.hpp"

namespace pathlift {
namespace {

constexpr int kMoves[16][2] = {{0, 1},   {1, 0},   {1, 1},  {1, -1}, {1, 2},  {2, 1},
                               {1, -2},  {2, -1},  {0, -1}, {-1, 0}, {-1, -1}, {-1, 1},
                               {-1, -2}, {-2, -1}, {-1, 2}, {-2, 1}};
constexpr double kSteer = kPi / 36;  // rad, the least turn of a step
constexpr double kNudge = kSteer / 4;  // rad, by which a long body peels off a wall
constexpr double kGreed = 1.15;      // by which the heuristic is inflated
constexpr size_t kMostPoses = 20000;  // that one search settles

template <typename T>
using MinHeap = std::priority_queue<T, std::vector<T>, std::greater<>>;
using Entry = std::pair<double, Index>;

struct Pose {
  Point place;
  double yaw;
};

class Search {
 public:
  // `ends` is a square grid of what a way pays to end in each cell. `corner` is its first centre.
  Search(const py::object& rules, Point start, double yaw, const DenseArray<double>& ends,
         Point corner, double cell)
      : rules_(rules),
        floor_(rules, start),
        start_{start, yaw},
        side_(Index(std::lround(std::sqrt(double(ends.size()))))),
        corner_(corner),
        cell_(cell),
        turn_cost_(constant(rules, "turn_cost")),
        halt_cost_(constant(rules, "halt_cost")),
        toll_(constant(rules, "toll")),
        check_step_(constant(rules, "check_step")),
        is_seen_only_(rules.attr("is_seen_only").cast<bool>()),
        cells_(ends.size()) {
    require(side_ > 2 && side_ * side_ == ends.size(), "the grid must be square");
    std::vector<Entry> sources;
    for (Index i = 0; i < ends.size(); ++i) {
      cells_[i].end = cells_[i].to_go = ends.data()[i];
      cells_[i].next = i;
      if (cells_[i].end < kInfinity) sources.emplace_back(cells_[i].end + from_start(i), i);
    }
    backward_ = MinHeap<Entry>(std::greater<>(), std::move(sources));
  }

  // (N, 3) poses from the start on. From each to the next, it turns and then goes straight.
  Array<double> way() {
    // A disc can turn anywhere, so few headings do for it.
    const double pivot = floor_.swing() ? kSteer : kPi / 8, stride = 1.5 * cell_;
    const double bin = floor_.swing() ? kNudge : pivot;
    const Index headings = std::lround(2 * kPi / bin);
    std::vector<bool> is_settled(cells_.size() * headings);
    const auto state = [&](const Pose& pose) {
      const Index heading = std::lround((pose.yaw - start_.yaw) / bin) % headings;
      return nearest(pose.place) * headings + (heading + headings) % headings;
    };
    std::vector<Node> nodes{{start_, -1, 0, 0, floor_.spare(start_.place, &start_.yaw, 0)}};
    MinHeap<Entry> open;
    open.emplace(0, 0);
    Entry best{kGreed * cells_[nearest(start_.place)].end, 0};
    for (size_t count = 0; count < kMostPoses && !open.empty() && open.top().first < best.first;) {
      const Index index = open.top().second;
      open.pop();
      if (is_settled[state(nodes[index].pose)]) continue;
      if (index && !is_reached(nodes[index], nodes[nodes[index].parent])) continue;
      const Node node = nodes[index];
      is_settled[state(node.pose)] = true;
      ++count;

      const Cell& cell = cells_[nearest(node.pose.place)];
      best = std::min(best, {node.spent + kGreed * cell.end, index});
      const auto offer = [&](Point step, double turn, double cost) {
        const Pose pose{node.pose.place + step, node.pose.yaw + turn};
        if (is_settled[state(pose)]) return;
        const double spent = node.spent + cost + turn_cost_ * std::abs(turn);
        const double total = spent + kGreed * heuristic(pose);
        if (!(total < best.first)) return;
        open.emplace(total, nodes.size());
        nodes.push_back({pose, index, spent, node.driven + length(step), {}});
      };
      const double rate = floor_.rate(node.pose.place, node.spare) + floor_.astray(node.pose.place);
      const double room = std::min(node.spare.obstacle, std::abs(node.spare.unseen));
      for (int steer = -2; steer <= 2; ++steer) {
        const double turn = steer * kSteer;
        const bool must_halt = floor_.swing() * std::abs(turn) / 2 > room;
        const double cost = rate * stride + must_halt * halt_cost_;
        offer(std::polar(stride, node.pose.yaw + turn), turn, cost);
      }
      if (!index && node.spare.obstacle < floor_.swing() * kSteer) {
        for (double turn : {-kNudge, kNudge}) {
          offer(std::polar(stride, node.pose.yaw + turn), turn, rate * stride);
        }
      }
      const bool is_turning = index && node.pose.place == nodes[node.parent].pose.place;
      for (double turn : {-pivot, pivot}) offer(0, turn, is_turning ? 0 : halt_cost_);
    }

    std::vector<double> rows;
    for (Index i = best.second; i >= 0; i = nodes[i].parent) {
      const Pose& pose = nodes[i].pose;
      rows.insert(rows.end(), {pose.yaw, pose.place.imag(), pose.place.real()});
    }
    std::reverse(rows.begin(), rows.end());
    return Array<double>({Index(rows.size() / 3), Index(3)}, rows.data());
  }

  // For (N, 3) poses along some way: what a metre costs at each, and the disc's cost to go.
  py::tuple costs(const Array<double>& poses) {
    const auto rows = rows_of(poses, 3);
    std::vector<double> rates, to_go;
    for (Index i = 0; i < rows.shape(0); ++i) {
      const Point place(rows(i, 0), rows(i, 1));
      const Spare spare = floor_.spare(place, &rows(i, 2), length(place - start_.place));
      rates.push_back(floor_.rate(place, spare) + floor_.astray(place));
      to_go.push_back(cost_to_go(place));
    }
    return py::make_tuple(to_array(rates), to_array(to_go));
  }

 private:
  struct Cell {
    double end, to_go;
    float rate = 0;  // until it is worked out; infinite where the disc may not stand
    int32_t next;
    bool is_unseeable = false, is_settled = false;
  };

  struct Node {
    Pose pose;
    Index parent;
    double spent, driven;
    Spare spare;  // It is worked out only once the node comes up.
  };

  Point centre(Index cell) const { return corner_ + cell_ * Point(cell / side_, cell % side_); }
  double from_start(Index cell) const { return length(centre(cell) - start_.place); }

  Index nearest(Point place) const {
    const Point scaled = (place - corner_) / cell_;
    return Index(clamped(scaled.real() + 0.5, 0, side_ - 1)) * side_ +
           Index(clamped(scaled.imag() + 0.5, 0, side_ - 1));
  }

  bool is_barred(const Spare& spare) const {
    return spare.obstacle < 0 || (is_seen_only_ && spare.unseen < 0);
  }

  // Checks the move to a node, which turns and then goes straight. It charges the toll for entering
  // floor that cannot be seen from the start.
  bool is_reached(Node& node, const Node& parent) {
    node.spare = floor_.spare(node.pose.place, &node.pose.yaw, node.driven);
    if (is_barred(node.spare)) return false;
    const Point step = node.pose.place - parent.pose.place;
    const double turn = node.pose.yaw - parent.pose.yaw;
    const double swung = floor_.swing() * std::abs(turn), moved = swung + length(step);
    const double room = std::min({node.spare.obstacle, parent.spare.obstacle,
                                  std::abs(node.spare.unseen), std::abs(parent.spare.unseen)});
    bool is_unseeable = node.spare.unseeable < 0;
    const int checks = room < moved / 2 ? int(moved / check_step_) + 1 : 0;
    for (int i = 1; i < checks; ++i) {
      const double done = moved * i / checks, straight = std::max(done - swung, 0.0);
      const double yaw = parent.pose.yaw + (straight ? turn : turn * done / swung);
      const Point place = parent.pose.place + std::polar(straight, node.pose.yaw);
      const Spare spare = floor_.spare(place, &yaw, parent.driven + straight);
      if (is_barred(spare)) return false;
      is_unseeable |= spare.unseeable < 0;
    }
    node.spent += toll_ * (is_unseeable && parent.spare.unseeable >= 0);
    return true;
  }

  // With the turn toward where the disc would go.
  double heuristic(const Pose& pose) {
    const double to_go = cost_to_go(pose.place);
    const Index cell = nearest(pose.place);
    const Point ahead = centre(cells_[cells_[cell].next].next) - centre(cell);
    if (!cells_[cell].is_settled || ahead == 0.0) return to_go;
    const double turn = std::remainder(bearing_of(ahead.real(), ahead.imag()) - pose.yaw, 2 * kPi);
    return to_go + turn_cost_ * std::max(std::abs(turn) - 3 * kSteer, 0.0);
  }

  // Interpolated where the four cells around are open, and else by way of the best of them.
  double cost_to_go(Point place) {
    const Point scaled = (place - corner_) / cell_;
    const Index x = Index(std::floor(scaled.real())), y = Index(std::floor(scaled.imag()));
    if (!(x >= 0 && y >= 0 && x < side_ - 1 && y < side_ - 1)) return kInfinity;
    double blend = 0, least = kInfinity;
    for (int corner = 0; corner < 4; ++corner) {
      const Index cell = (x + corner / 2) * side_ + y + corner % 2;
      const Point offset = scaled - Point(x + corner / 2, y + corner % 2);
      const double to_go = settled(cell);
      blend += (1 - std::abs(offset.real())) * (1 - std::abs(offset.imag())) * to_go;
      least = std::min(least, to_go + cell_ * length(offset) * cells_[cell].rate);
    }
    return blend < least ? blend : least;
  }

  // The cells may miss a strip of seen floor that the body fits, so they forgive that much.
  Cell& rated(Index index) {
    Cell& cell = cells_[index];
    if (cell.rate == 0) {
      const Point place = centre(index);
      Spare spare = floor_.spare(place, nullptr, from_start(index));
      spare.unseen += cell_ / 2;
      cell.is_unseeable = spare.unseeable + cell_ / 2 < 0;
      const bool is_open = !is_barred(spare) && from_start(index) < cell_ * side_ / 2;  // a disc
      cell.rate = !is_open ? kInfinity : floor_.rate(place, spare) + floor_.astray(place);
    }
    return cell;
  }

  // Takes the backward search up again until it has settled that cell.
  double settled(Index wanted) {
    if (std::isinf(rated(wanted).rate)) return kInfinity;
    while (!cells_[wanted].is_settled && !backward_.empty()) {
      const Index index = backward_.top().second;
      backward_.pop();
      Cell& cell = rated(index);
      if (cell.is_settled || std::isinf(cell.rate)) continue;
      cell.is_settled = true;
      for (const auto& [dx, dy] : kMoves) {
        const Index x = index / side_ + dx, y = index % side_ + dy;
        if (x < 0 || x >= side_ || y < 0 || y >= side_) continue;
        if (cells_[x * side_ + y].is_settled) continue;
        Cell& before = rated(x * side_ + y);
        const double metres = cell_ * std::sqrt(double(dx * dx + dy * dy));
        const double to_go = cell.to_go + metres * (cell.rate + before.rate) / 2 +
                             toll_ * (cell.is_unseeable && !before.is_unseeable);
        if (to_go < before.to_go) {
          before.to_go = to_go;
          before.next = int32_t(index);
          backward_.emplace(to_go + from_start(x * side_ + y), x * side_ + y);
        }
      }
    }
    return cells_[wanted].is_settled ? cells_[wanted].to_go : kInfinity;
  }

  py::object rules_;  // It keeps the fields alive.
  Floor floor_;
  Pose start_;
  Index side_;
  Point corner_;
  double cell_;  // m
  double turn_cost_, halt_cost_, toll_, check_step_;
  bool is_seen_only_;
  std::vector<Cell> cells_;
  MinHeap<Entry> backward_;
};

}  // namespace

void bind_search(py::module_& module) {
  py::class_<Search>(module, "Search")
      .def(py::init<const py::object&, Point, double, const DenseArray<double>&, Point, double>())
      .def("way", &Search::way)
      .def("costs", &Search::costs);
}

}  // namespace pathlift
