// What the floor costs to drive over, for search.cpp.
#pragma once

#include "distance_grid.hpp"

namespace pathlift {

// How far the body is from each kind of cell, less what it must keep.
struct Spare {
  double obstacle, unseen, unseeable;
};

// What a metre costs at a pose. It holds the rules, and the fields that they are judged on.
class Floor {
 public:
  Floor(const py::object& rules, Point start)
      : obstacles_(rules.attr("obstacles").cast<DistanceGrid&>()),
        unseen_(rules.attr("unseen").cast<DistanceGrid&>()),
        unseeable_(rules.attr("unseeable").cast<DistanceGrid&>()),
        start_(start),
        radius_(constant(rules, "radius")),
        spacing_(constant(rules, "outline_spacing")),
        blind_range_(constant(rules, "blind_range")),
        least_unseen_(constant(rules, "least_unseen")),
        comfort_(constant(rules, "comfort")),
        cramped_(constant(rules, "cramped")),
        unseen_rate_(constant(rules, "unseen_rate")),
        astray_(constant(rules, "astray")),
        outline_(points_of(rules.attr("outline"))),
        gap_step_(constant(rules, "gap_step")) {
    const auto gaps = rules.attr("least_gaps").cast<DenseArray<double>>();
    least_gaps_.assign(gaps.data(), gaps.data() + gaps.size());
    require(!least_gaps_.empty(), "there must be a least gap");
    for (const auto& guide : rules.attr("guides")) guides_.push_back(points_of(guide));
    for (Point point : outline_) swing_ = std::max(swing_, length(point));
  }

  double swing() const { return swing_; }

  // For the inscribed disc alone, if there is no yaw. `driven` is how far the robot has come.
  Spare spare(Point place, const double* yaw, double driven) {
    const Point facing = yaw && swing_ ? std::polar(1.0, *yaw) : 0;
    const size_t index = size_t(clamped(driven / gap_step_, 0, least_gaps_.size() - 1));
    const double unseen = gap(unseen_, place, facing, least_unseen_ + comfort_) - least_unseen_;
    return {gap(obstacles_, place, facing, least_gaps_[index] + comfort_) - least_gaps_[index],
            unseen,
            unseen < 0 ? gap(unseeable_, place, facing, least_unseen_) - least_unseen_ : unseen};
  }

  double rate(Point place, const Spare& spare) const {
    // Unseen floor is dearest where it is about to be too near to see. A way keeps off its edge.
    const double urgency = clamped(1.2 - (length(place - start_) - blind_range_), 0.2, 1);
    return 1 + cramped_ * square(clamped(1 - spare.obstacle / comfort_, 0, 1)) +
           unseen_rate_ * urgency * square(clamped(1 - 2 * spare.unseen / comfort_, 0, 1));
  }

  // For being away from the lines that the way should keep to.
  double astray(Point place) const {
    double rate = 0;
    for (const auto& guide : guides_) {
      double least = square(comfort_);
      for (size_t i = 1; i < guide.size(); ++i) {
        const Point step = guide[i] - guide[i - 1], offset = place - guide[i - 1];
        const Point miss = offset - clamped(dot(offset, step) / dot(step, step), 0, 1) * step;
        least = std::min(least, dot(miss, miss));
      }
      rate += astray_ * std::sqrt(least) / comfort_;
    }
    return rate;
  }

 private:
  static std::vector<Point> points_of(const py::handle& array) {
    const auto points = array.cast<Array<double>>();
    const auto rows = rows_of(points, 2);
    std::vector<Point> found;
    for (Index i = 0; i < rows.shape(0); ++i) found.emplace_back(rows(i, 0), rows(i, 1));
    return found;
  }

  // Exact up to `enough`. A point of the outline with room to spare vouches for its neighbours.
  double gap(DistanceGrid& field, Point place, Point facing, double enough) {
    const double centre = field.at(place);
    if (facing == 0.0) return centre - radius_;
    double least = std::min(centre - radius_ + field.cell(), enough);  // as DistanceField.gaps
    if (centre - swing_ >= least) return least;
    for (size_t i = 0; i < outline_.size(); ++i) {
      const Point arm = outline_[i];
      const Point turned(dot(std::conj(arm), facing), cross(std::conj(arm), facing));
      const double here = field.at(place + turned);
      least = std::min(least, here);
      i += size_t((here - least) / spacing_);
    }
    return least;
  }

  DistanceGrid &obstacles_, &unseen_, &unseeable_;
  Point start_;
  double radius_, spacing_, blind_range_, least_unseen_;  // m
  double comfort_, cramped_, unseen_rate_, astray_;
  std::vector<Point> outline_;
  double gap_step_;                 // m
  std::vector<double> least_gaps_;  // m, after each such step from the start
  std::vector<std::vector<Point>> guides_;
  double swing_ = 0;  // m
};

}  // namespace pathlift
