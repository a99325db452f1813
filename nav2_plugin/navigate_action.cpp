// A behaviour-tree action that sends the robot to a place on its route map.

#include <memory>
#include <string>

#ifdef PATHLIFT_BEHAVIORTREE_V3
#include "behaviortree_cpp_v3/bt_factory.h"
#else
#include "behaviortree_cpp/bt_factory.h"
#endif
#include "nav2_behavior_tree/bt_action_node.hpp"
#include "pathlift_ros/action/navigate.hpp"

namespace pathlift_ros
{

class NavigateAction : public nav2_behavior_tree::BtActionNode<action::Navigate>
{
public:
  NavigateAction(const std::string & name, const BT::NodeConfiguration & configuration)
  : BtActionNode(name, "pathlift/navigate", configuration) {}

  static BT::PortsList providedPorts()
  {
    return providedBasicPorts(
      {
        BT::InputPort<std::string>("place", "A name on the route map"),
        BT::OutputPort<std::string>("code", "Why the drive ended, such as ARRIVED or BLOCKED"),
      });
  }

  void on_tick() override
  {
    getInput("place", goal_.place);
    setOutput("code", std::string());  // If no server answers, the last drive's must not stand.
  }

  BT::NodeStatus on_success() override {return ended(BT::NodeStatus::SUCCESS);}
  BT::NodeStatus on_aborted() override {return ended(BT::NodeStatus::FAILURE);}
  // Nav2 would count a cancelled goal as a success, but the robot has not arrived.
  BT::NodeStatus on_cancelled() override {return ended(BT::NodeStatus::FAILURE);}

private:
  BT::NodeStatus ended(BT::NodeStatus status)
  {
    // A halt waits only briefly for the result, and calls on_cancelled even if none has come.
    setOutput("code", result_.result ? result_.result->code : std::string("CANCELLED"));
    return status;
  }
};

}  // namespace pathlift_ros

BT_REGISTER_NODES(factory)
{
  factory.registerNodeType<pathlift_ros::NavigateAction>("PathliftNavigate");
}
