// A Nav2 planner that serves PathLift's current path, whatever the goal pose.

#include <cmath>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "nav2_core/global_planner.hpp"
#include "nav2_util/node_utils.hpp"
#include "pluginlib/class_list_macros.hpp"

#if __has_include("nav2_core/planner_exceptions.hpp")
#include "nav2_core/planner_exceptions.hpp"
using NoPath = nav2_core::NoValidPathCouldBeFound;
#define CANCEL_CHECKER , std::function<bool()>
#else  // Humble
#include "nav2_core/exceptions.hpp"
using NoPath = nav2_core::PlannerException;
#define CANCEL_CHECKER
#endif

namespace pathlift_ros
{

using geometry_msgs::msg::PoseStamped;
using nav_msgs::msg::Path;

class LiftedPlanner : public nav2_core::GlobalPlanner
{
public:
  void configure(
    const rclcpp_lifecycle::LifecycleNode::WeakPtr & parent, std::string name,
    std::shared_ptr<tf2_ros::Buffer>, std::shared_ptr<nav2_costmap_2d::Costmap2DROS>) override
  {
    const auto node = parent.lock();
    nav2_util::declare_parameter_if_not_declared(
      node, name + ".path_timeout", rclcpp::ParameterValue(0.5));
    timeout_ = node->get_parameter(name + ".path_timeout").as_double();
    clock_ = node->get_clock();
    paths_ = node->create_subscription<Path>(
      "pathlift/path", rclcpp::QoS(1), [this](Path::ConstSharedPtr path) {
        const std::lock_guard<std::mutex> lock(mutex_);
        path_ = *path;
      });
  }

  void cleanup() override {paths_.reset();}
  void activate() override {}
  void deactivate() override {}

  Path createPlan(const PoseStamped &, const PoseStamped & CANCEL_CHECKER) override
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (path_.poses.empty()) {
      throw NoPath("PathLift has no path: pathlift/status says why");
    }
    const double age = clock_->now().seconds() - rclcpp::Time(path_.header.stamp).seconds();
    if (std::abs(age) > timeout_) {
      throw NoPath("PathLift's path is stale: it is " + std::to_string(age) + " s old");
    }
    return path_;
  }

private:
  double timeout_{};  // s after the stamp of the depth frame
  rclcpp::Clock::SharedPtr clock_;
  rclcpp::Subscription<Path>::SharedPtr paths_;
  std::mutex mutex_;  // The planner server calls createPlan from its action's thread.
  Path path_;
};

}  // namespace pathlift_ros

PLUGINLIB_EXPORT_CLASS(pathlift_ros::LiftedPlanner, nav2_core::GlobalPlanner)
