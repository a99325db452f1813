// A behaviour-tree condition that holds once the prior has confirmed the arrival.

#include <string>

#ifdef PATHLIFT_BEHAVIORTREE_V3
#include "behaviortree_cpp_v3/bt_factory.h"
#else
#include "behaviortree_cpp/bt_factory.h"
#endif
#include "pathlift_ros/msg/prior.hpp"
#include "rclcpp/rclcpp.hpp"

namespace pathlift_ros
{

class ArrivedCondition : public BT::ConditionNode
{
public:
  ArrivedCondition(const std::string & name, const BT::NodeConfiguration & configuration)
  : BT::ConditionNode(name, configuration)
  {
    const auto node = config().blackboard->get<rclcpp::Node::SharedPtr>("node");
    // No executor serves this group: each tick takes the newest message itself.
    group_ = node->create_callback_group(rclcpp::CallbackGroupType::MutuallyExclusive, false);
    rclcpp::SubscriptionOptions options;
    options.callback_group = group_;
    priors_ = node->create_subscription<msg::Prior>(
      "pathlift/prior", rclcpp::QoS(1), [](msg::Prior::ConstSharedPtr) {}, options);
  }

  static BT::PortsList providedPorts() {return {};}

  BT::NodeStatus tick() override
  {
    msg::Prior prior;
    rclcpp::MessageInfo info;
    const bool has_arrived = priors_->take(prior, info) && prior.arrived;
    return has_arrived ? BT::NodeStatus::SUCCESS : BT::NodeStatus::FAILURE;
  }

private:
  rclcpp::CallbackGroup::SharedPtr group_;
  rclcpp::Subscription<msg::Prior>::SharedPtr priors_;
};

}  // namespace pathlift_ros

BT_REGISTER_NODES(factory)
{
  factory.registerNodeType<pathlift_ros::ArrivedCondition>("PathliftArrived");
}
