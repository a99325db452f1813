import pytest
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry
from probe import PATIENCE
from rclpy.duration import Duration
from std_msgs.msg import Header

from pathlift_ros import topics
from pathlift_ros.conversions.messages import stamp_at
from pathlift_ros.inputs.frames import FixedFrames, FrameSettings, InputPending, TfFrames


@pytest.mark.parametrize("source", ["fixed", "tf"])
def test_a_node_that_is_too_busy_to_spin_gets_the_newest_pose(probe, require, source):
    names, node = FrameSettings(frames=source), probe.node
    headers = [Header(stamp=stamp_at(1 + n), frame_id=names.odom_frame) for n in range(15)]
    if source == "tf":
        require("tf2_ros")
        from tf2_msgs.msg import TFMessage

        frames, publisher = TfFrames(node, names), node.create_publisher(TFMessage, "/tf", 100)
        moves = [TransformStamped(header=one, child_frame_id=names.base_frame) for one in headers]
        messages = [TFMessage(transforms=[move]) for move in moves]
    else:
        frames = FixedFrames(node, names, has_camera=False)
        publisher = node.create_publisher(Odometry, topics.ODOM, 100)
        messages = [Odometry(header=one) for one in headers]
    probe.until(publisher.get_subscription_count)
    with pytest.raises(InputPending):
        frames.latest_pose()
    for message in messages:
        publisher.publish(message)
    assert publisher.wait_for_all_acked(Duration(seconds=PATIENCE))
    assert frames.latest_pose()[0] == 15
