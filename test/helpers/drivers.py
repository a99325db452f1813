from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header

from pathlift_ros import topics
from pathlift_ros.conversions.messages import stamp_at


class Drivers:
    """Best-effort publishers, as most sensors' are (image_pipeline#770)."""

    qos = topics.NEWEST_READING

    def __init__(self, probe):
        self._probe, self._publishers, self.time = probe, {}, 1.0
        self.clock = probe.node.create_publisher(Clock, "clock", 1)

    def header(self, frame=""):
        return Header(stamp=stamp_at(self.time), frame_id=frame)

    def feed(self, make, until):
        def step():
            self.time += 0.25
            self.clock.publish(Clock(clock=stamp_at(self.time)))
            for topic, message in {topics.ODOM: Odometry(header=self.header()), **make()}.items():
                if topic not in self._publishers:
                    create = self._probe.node.create_publisher
                    self._publishers[topic] = create(type(message), topic, self.qos)
                self._publishers[topic].publish(message)
            self._probe.pause(0.05)
            return until()

        self._probe.until(step)


def scan_message(scan, header):
    """From a PlanarScan."""
    names = ("angle_min", "angle_increment", "range_min", "range_max", "time_increment")
    fields = {name: float(getattr(scan, name)) for name in names}
    return LaserScan(header=header, ranges=scan.ranges.tolist(), **fields)
