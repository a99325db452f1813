"""Node processes whose traffic cannot reach a real robot."""

import os
import secrets
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType

from ament_index_python import get_package_share_directory

from pathlift_ros.tether import tether

_INHERITED_ROUTES = (  # Each could carry traffic off this host.
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "CYCLONEDDS_URI",
)
_GRACE = 10.0  # s


class Sandbox:
    """Confined to this host, a random domain other than the user's, and a random namespace."""

    def __init__(self) -> None:
        self.namespace = f"/pathlift_demo_{secrets.token_hex(4)}"
        used = int(os.environ.get("ROS_DOMAIN_ID") or 0)
        self.domain = secrets.choice([domain for domain in range(1, 101) if domain != used])
        self.environment = {k: v for k, v in os.environ.items() if k not in _INHERITED_ROUTES}
        self.environment["ROS_DOMAIN_ID"] = str(self.domain)
        self.environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
        self.environment.pop("ROS_LOCALHOST_ONLY", None)
        if os.environ.get("ROS_DISTRO") == "humble":  # It has no discovery range.
            self.environment["ROS_LOCALHOST_ONLY"] = "1"
        if "zenoh" in os.environ.get("RMW_IMPLEMENTATION", ""):  # It heeds neither.
            self.environment["RMW_IMPLEMENTATION"] = "rmw_fastrtps_cpp"
        self._processes: list[subprocess.Popen[bytes]] = []

    def start(
        self, nodes: Sequence[str], ros_args: Sequence[str] = (), stdout: int | None = None
    ) -> "subprocess.Popen[bytes]":
        """One process that runs `nodes` with the simulator's settings."""
        config = Path(get_package_share_directory("pathlift_ros"), "config", "sim.yaml")
        arguments = ["--params-file", str(config), *ros_args]
        return self.run(["-m", "pathlift_ros.main", *nodes], arguments, stdout)

    def run(
        self, program: Sequence[str], ros_args: Sequence[str] = (), stdout: int | None = None
    ) -> "subprocess.Popen[bytes]":
        """Any Python program that takes ROS arguments."""
        command = [
            *tether(),
            sys.executable,
            *program,
            "--ros-args",
            "-r",
            f"__ns:={self.namespace}",
        ]
        command += ["--disable-rosout-logs", *ros_args]
        for topic in ("clock", "tf", "tf_static", "parameter_events", "diagnostics"):
            command += ["-r", f"/{topic}:={topic}"]
        self._processes.append(subprocess.Popen(command, env=self.environment, stdout=stdout))
        return self._processes[-1]

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        for process in self._processes:
            process.terminate()
        for process in self._processes:
            try:
                process.wait(_GRACE)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
