"""Serves the operator's page. It owns nothing, so the robot goes on as it was if this node ends."""

import os

from rclpy.node import Node

from pathlift_core.replay.incident import IncidentSettings
from pathlift_core.rounds.settings import RoundSettings
from pathlift_core.web.server import Server
from pathlift_core.web.settings import WebSettings
from pathlift_ros.clock import STEADY
from pathlift_ros.inputs.page_inputs import PageInputs
from pathlift_ros.nodes.web_remote import RosRemote
from pathlift_ros.outputs.pose_output import MapFrameSettings
from pathlift_ros.parameters.declaration import declare

_NICENESS = 5  # However hard its clients work it, the nodes that drive come first.
_REST = 0.12  # s


class WebNode(Node):
    def __init__(self) -> None:
        super().__init__("web")
        os.nice(_NICENESS)
        remote = RosRemote(
            self,
            declare(self, MapFrameSettings).map_frame,
            declare(self, RoundSettings, "rounds.").folder_in(self.get_namespace()),
            declare(self, IncidentSettings, "incidents.").path,
        )
        PageInputs(self, remote.live)
        # Waking for each message is most of rclpy's cost. So the node rests until a command comes,
        # or for a moment, and then takes each topic's newest message.
        self.create_timer(_REST / 100, lambda: remote.inbox.obey(_REST), clock=STEADY)
        self._server = Server(remote, declare(self, WebSettings, "web."))
        self.get_logger().info(str(self._server))

    def destroy_node(self) -> None:
        self._server.close()
        super().destroy_node()
