import os

from std_msgs.msg import Bool

from pathlift_core.control.interlock import Interlock, InterlockSettings
from pathlift_ros import topics
from pathlift_ros.inputs.switches import subscribe_to_switches


def test_an_emergency_stop_outlasts_the_tracker_but_not_the_launch(probe, monkeypatch):
    def start():
        interlock = Interlock(InterlockSettings())
        subscribe_to_switches(probe.node, interlock, lambda: None)
        return interlock

    button = probe.node.create_publisher(Bool, topics.EMERGENCY_STOP, 1)
    first = start()
    probe.until(lambda: button.publish(Bool(data=True)) or first.is_emergency)
    respawned = start()
    assert (respawned.is_emergency, respawned.is_paused) == (True, False)
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(os, "getppid", lambda: -1)
        assert not start().is_emergency
    probe.until(lambda: button.publish(Bool(data=False)) or not respawned.is_emergency)
    assert not start().is_emergency
