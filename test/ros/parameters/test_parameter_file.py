import importlib
from pathlib import Path

import pytest
import rclpy

from pathlift_core import Robot
from pathlift_ros.bringup.catalogue import FIELDS
from pathlift_ros.main import ALL_NODES
from pathlift_ros.outputs.command_output import CommandSettings
from pathlift_ros.parameters.parameter_file import ParameterFile

CLEAN = "/**:\n  ros__parameters:\n    robot:\n      radius: 0.2\n"


@pytest.fixture
def read(tmp_path):
    def read(text, namespace="", node="tracker"):
        (path := tmp_path / "robot.yaml").write_bytes(text.encode())
        return ParameterFile(path, FIELDS, ALL_NODES).values_for(namespace, node)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff# My robot\n\n---\n" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.upper(),
        "robot.radius: 0.2",
        "robot: {radius: 0.2}",
        CLEAN.replace("/**", "tracker"),
        CLEAN.replace("/**", "/**/tracker"),
        CLEAN.replace("/**", "/left/tracker"),
        CLEAN + "controller_server:\n  ros__parameters:\n    anything: 1\n",
        CLEAN + CLEAN.replace("/**", "/right/tracker").replace("0.2", "0.9"),
        CLEAN + "slam_toolbox:\n  ros__parameters:\n    base_frame: a\n    use_sim_time: true\n",
        CLEAN.replace("/**", "lifter"),
        CLEAN.replace("/**", "viewer"),
    ],
)
def test_it_is_read_as_people_save_it_and_all_nodes_agree_on_the_body(read, text):
    for node in ("tracker", "lifter", "lidar"):
        assert read(text, "left", node) == {"robot.radius": 0.2}


def section(heading, line):
    return f"{heading}:\n  ros__parameters:\n    {line}\n"


def test_of_two_speed_limits_the_lower_holds_and_other_settings_stay_with_their_node(read):
    text = section("/**", "robot.max_speed: 0.4") + section("tracker", "robot.max_speed: 0.2")
    text += section("stereo", "threads: 2")
    assert read(text, node="lifter") == {"robot.max_speed": 0.2}
    assert read(text, node="stereo")["threads"] == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("radius", "raduis"), "no parameter robot.raduis; is it robot.radius"),
        (CLEAN.replace("ros__", "ros_"), "no parameter /\\*\\*.ros_parameters"),
        (CLEAN.replace("/**", "trakcer"), "no node trakcer; is it tracker"),
        (CLEAN.replace("0.2", ""), "robot.radius has no value"),
        (CLEAN.replace("0.2", "[a]"), "robot.radius must be"),
        (CLEAN.replace("0.2", "20"), "robot.radius: Input should be less than or equal to 2"),
        ("cmd_vel_type: Twisted", "cmd_vel_type: Input should be 'auto', 'Twist' or"),
        (CLEAN + "      radius: 0.4\n", "radius twice"),
        (CLEAN.replace("  ", "\t"), "not valid YAML"),
        (CLEAN.replace("/**", "pathlift"), "no node pathlift; use the heading /"),
        (CLEAN + section("my_robot", "deadman_timeout: 0.5"), "no node my_robot"),
        (CLEAN + section("nav", "{robot.height: 1, other: 1}"), "no node nav"),
        (section("my_robot", "base_frame: base_link"), "no parameter to our nodes"),
        (CLEAN.replace("/**", "/left/**"), "no parameter to our nodes in the namespace /:"),
        (section("/**", "drive: true") + CLEAN.replace("/**", "/left/**"), "gives no size"),
        (CLEAN + section("lifter", "robot.radius: 0.9"), "radius is 0.2 for .* 0.9 for lifter"),
        (section("lifter", "deadman_timeout: 0.5"), "lifter does not read deadman_timeout"),
        ("a: &a {b: *a}", "aliases"),
    ],
)
def test_a_fault_is_named_with_its_file_and_key(read, text, cause):
    with pytest.raises(ValueError, match=f"robot.yaml.*{cause}"):
        read(text)


def test_a_choice_may_be_in_any_case(read):
    assert CommandSettings(**read("cmd_vel_type: twiststamped")).cmd_vel_type == "TwistStamped"


def test_a_footprint_may_be_a_list(read):
    values = read("robot:\n  footprint: [[0.3, 0.2], [0.3, -0.2], [-0.2, 0]]")
    assert Robot(footprint=values["robot.footprint"]).footprint[2] == (-0.2, 0)


def test_a_mangled_file_is_read_or_refused(read, rng):
    text, refused = (Path(__file__).parents[3] / "config" / "robot.yaml").read_text(), 0
    assert read(text)["robot.max_speed"] == 0.4
    for _ in range(200):
        letters = list(text)
        for place in rng.integers(len(letters), size=3):
            letters[place] = rng.choice(list(":-[]{}&*!,\n 0a"))
        try:
            assert set(read("".join(letters))) <= set(FIELDS)
        except ValueError as error:
            refused += "robot.yaml" in str(error) or pytest.fail(str(error))
    assert 20 < refused < 200


@pytest.mark.parametrize("name", ["prior", "recorder", "lifter", "tracker", "viewer"])
def test_the_catalogue_knows_what_each_node_reads(tmp_path, sandbox, name):
    values = ["frames:=fixed", "mount.z:=0.4", "scan_mount.z:=0.2", "sensors.scan:=true"]
    values += [f"recorder:map:={tmp_path / 'map'}"]
    arguments = [word for value in values for word in ("-p", value)]
    rclpy.init(args=["--ros-args", *arguments], domain_id=sandbox.domain)
    try:
        module = importlib.import_module(f"pathlift_ros.nodes.{name}_node")
        node = getattr(module, f"{name.title()}Node")()
        declared = set(node.get_parameters_by_prefix(""))
        node.destroy_node()
    finally:
        rclpy.shutdown()
    listed = {parameter for parameter, known in FIELDS.items() if name in known.readers}
    assert "base_frame" in declared
    assert declared - listed <= {"use_sim_time", "start_type_description_service"}
