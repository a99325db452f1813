"""The simulator node, with Habitat-sim drawing the scene."""

from pathlift_core.sim.habitat import HabitatSettings
from pathlift_ros.nodes.simulator_node import SimulatorNode


class HabitatNode(SimulatorNode):
    def __init__(self) -> None:
        super().__init__("habitat", HabitatSettings)
