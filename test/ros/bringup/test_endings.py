"""No node outlives what started it, and a launch that cannot work ends with the cause."""

import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from ament_index_python import get_package_prefix, get_package_share_directory

from pathlift_ros import msg, topics
from pathlift_ros.main import BAD_SETTINGS
from pathlift_ros.tether import tether


def wait_for_the_end_of(processes, probe):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    try:
        probe.until(lambda: all(map(is_gone, processes)), patience=60)
    finally:
        for process in processes:
            if not is_gone(process):
                process.kill()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP])
def test_no_node_outlives_its_launch(launch, probe, ending):
    stages = probe.listen(msg.Stage, topics.HEALTH)
    with launch() as process:
        probe.until(lambda: {"prior", "lifter", "tracker"} <= {stage.name for stage in stages})
        nodes = psutil.Process(process.pid).children()
        assert len(nodes) == 4
        process.send_signal(ending)
        wait_for_the_end_of(nodes, probe)


STUCK_NODE = """
import time
from pathlift_ros.main import _stop_on_signals

_stop_on_signals(patience=1)
print("stuck", flush=True)
time.sleep(600)
"""
STARTER = f"""
import time
from pathlift_ros.sim.sandbox import Sandbox

Sandbox().run(["-c", {STUCK_NODE!r}])
time.sleep(600)
"""


def test_even_a_stuck_node_ends_when_its_starter_is_killed(probe):
    with psutil.Popen([sys.executable, "-c", STARTER], stdout=subprocess.PIPE) as starter:
        assert starter.stdout.readline() == b"stuck\n"
        (node,) = starter.children()
        starter.kill()
        wait_for_the_end_of([node], probe)


def test_nothing_starts_for_a_starter_that_has_gone_already(tmp_path):
    command = [*tether(), "touch", tmp_path / "started"]
    subprocess.run(["sh", "-c", '"$@"; true', "another parent", *command], check=True)
    assert not (tmp_path / "started").exists()
    subprocess.run(command, check=True)
    assert (tmp_path / "started").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("robot:=lost.yaml", "lost.yaml"),
        ("rviz:=true", "rviz2 is missing"),
        ("controller:=nav2", "nav2_msgs is missing"),
    ],
)
def test_what_is_missing_ends_the_launch_before_any_node_starts(
    launch, sandbox, capfd, tmp_path, line, cause
):
    index = tmp_path / "share/ament_index/resource_index/packages"
    index.mkdir(parents=True)
    (index / "pathlift_ros").touch()
    (tmp_path / "share/pathlift_ros").symlink_to(get_package_share_directory("pathlift_ros"))
    (tmp_path / "lib").symlink_to(Path(get_package_prefix("pathlift_ros"), "lib"))
    sandbox.environment["AMENT_PREFIX_PATH"] = str(tmp_path)  # It holds no other package.
    with launch(line) as process:
        assert process.wait(60) != 0
    output = capfd.readouterr().out
    assert cause in output
    assert "process started" not in output


@pytest.mark.parametrize("file", ["robot.launch.py", "teach.launch.py"])
def test_a_wrong_map_ends_the_launch_with_the_cause(launch, capfd, tmp_path, file):
    (tmp_path / "office").write_text("no folder")
    with launch(f"map:={tmp_path / 'office'}", file=file) as process:
        assert process.wait(60) != 0
    output = capfd.readouterr().out
    assert any("] error: " in line and "office" in line for line in output.splitlines())
    assert output.count("process started") == output.count("has finished") + output.count("died")


@pytest.mark.parametrize(("name", "folder"), [("map", "mistyped"), ("topomap", "")])
def test_the_prior_refuses_a_route_that_it_cannot_read(sandbox, capfd, tmp_path, name, folder):
    values = ["-p", f"{name}:={tmp_path / folder}", "-p", "wait_for_map:=false"]
    assert sandbox.start(["prior"], values).wait(60) == BAD_SETTINGS
    assert str(tmp_path / folder) in capfd.readouterr().err


CTRL_C_AT_THE_FORK = """
import os, signal, subprocess, sys
from ros2cli.cli import main

def start_and_interrupt(self, command, *arguments, start=subprocess.Popen.__init__, **options):
    start(self, command, *arguments, **options)
    if any(word.endswith("/tracker") for word in command):
        print("forked", self.pid, file=sys.stderr, flush=True)
        signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, getattr(signal, sys.argv.pop(1)))
subprocess.Popen.__init__ = start_and_interrupt
main()
"""


@pytest.mark.parametrize("handler", ["default_int_handler", "SIG_IGN"])  # in a terminal; after &
@pytest.mark.parametrize("file", ["robot.launch.py", "sim.launch.py"])
def test_ctrl_c_while_a_node_is_forked_leaves_no_orphan(launch, sandbox, capfd, file, handler):
    command = [sys.executable, "-c", CTRL_C_AT_THE_FORK, handler, "launch", "-n", "pathlift_ros"]
    command += [file, f"namespace:={sandbox.namespace}"]
    process = psutil.Popen(command, env=sandbox.environment)
    try:
        process.wait(30)
    except psutil.TimeoutExpired:
        for left in (*process.children(), process):
            left.kill()
        raise
    assert not psutil.pid_exists(int(capfd.readouterr().err.split("forked")[1].split()[0]))
