from builtin_interfaces.msg import Time
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header

from pathlift_ros import topics
from pathlift_ros.inputs.sensor_subscriber import MatchedSubscription


def test_each_message_is_heard_once_while_the_reader_turns_reliable(probe):
    heard = []
    writer = probe.node.create_publisher(LaserScan, topics.SCAN, topics.NEWEST)
    reader = MatchedSubscription(probe.node, LaserScan, topics.SCAN, heard.append)
    while not probe.node.count_publishers(writer.topic_name):
        pass  # With no spin, so that the reader has yet to look.
    for second in (1, 2, 3):
        writer.publish(LaserScan(header=Header(stamp=Time(sec=second))))
        if second != 2:
            reader._match_writers()  # Its timer comes before the message that waits.
        probe.until(lambda second=second: len(heard) >= second, patience=10)
        probe.pause(0.02)
    assert [scan.header.stamp.sec for scan in heard] == [1, 2, 3]
    (left,) = probe.node.subscriptions
    assert left.qos_profile.reliability == ReliabilityPolicy.RELIABLE
