import time

import rclpy
from rclpy.executors import SingleThreadedExecutor

PATIENCE = 120  # s; only a broken graph takes this long


class Probe:
    """The test's own node, inside the sandbox."""

    def __init__(self, namespace, domain=None):
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, domain_id=domain)
        self.node = rclpy.create_node("probe", namespace=namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)

    def listen(self, kind, topic):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, 1000)
        return heard

    def until(self, condition, patience=PATIENCE):
        deadline = time.monotonic() + patience
        while not condition():
            assert time.monotonic() < deadline, "the graph never got there"
            self._executor.spin_once(timeout_sec=0.05)

    def pause(self, seconds):
        resume = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > resume)

    def close(self):
        self.node.destroy_node()
        rclpy.shutdown(context=self._context)
