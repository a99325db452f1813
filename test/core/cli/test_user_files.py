import numpy as np
import pytest
from PIL import Image
from sample_files import CALIBRATION, KALIBR

from pathlift_core import PinholeCamera
from pathlift_core.cli.calibration_file import read_calibration
from pathlift_core.cli.waypoint_file import read_waypoints
from pathlift_core.common.settings import explain
from pathlift_core.io.files import atomic_write, read_picture
from pathlift_core.priors.topomap import read_topomap

ECHOED = "width: 640\nheight: 480\nk: [617, 0, 319.5, 0, 616, 239.5, 0, 0, 1]\n---\n"


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "file").write_bytes(text.encode(encoding))
        return tmp_path / "file"

    return write


@pytest.mark.parametrize(
    "text",
    [
        "0.5,0\n1,-0.25",
        "\ufeffMy route 3\r\n\r\nX;Y\r\n0,5;0\r\n;\r\n1;\N{MINUS SIGN}0,25;\r\n",
        "# from NumPy\n5.0e-01 0.0e+00\n  1.0e+00   -2.5e-01  # last",
        '"step","y (m)","x (m)",yaw\n0,0,.5,0\n1,-.25,+1,\n',
        ",x,y\n0,0.5,0\n1,1,-0.25\n",
        "[[0.5, 0], [1, -0.25]]",
        ",0,1\n0,0.5,0\n1,1,-0.25\n",
        "# y x\n0 0.5\n-0.25 1",
        "# y x\n0,0.5\n-0.25,1",
        "# columns: y (m), x (m)\n0 0.5\n-0.25 1",
        "pos_y,pos_x\n0,0.5\n-0.25,1",
        "y,x\nm,m\n0,0.5\n-0.25,1",
        "y,x\n(m),(m)\n0,0.5\n-0.25,1",
        "# x,y,yaw\n0.5,0,3\n1,-0.25,3",
        "velX,velY,posY,posX\n9,9,0,0.5\n9,9,-0.25,1",
        "Left;Forward\n0;0,5\n-0,25;1",
        "# Each line has an x and then a y\n0.5 0\n1 -0.25",
        "# 1.7 m long; x is ahead and y left, in metres; drawn in out/lift.png\n0.5 0\n1 -0.25",
    ],
)
def test_waypoints_as_people_save_them(file, text):
    assert read_waypoints(file(text)).tolist() == [[0.5, 0], [1, -0.25]]


def test_waypoints_survive_any_mix_of_those_forms(file, rng):
    for _ in range(200):
        points = rng.normal(0, 10, (rng.integers(1, 6), 2)).round(3)
        separator, ending = rng.choice([",", ", ", ";", "\t", "  "]), rng.choice(["\n", "\r\n\r\n"])
        lines = [separator.join(map(str, row)) for row in points.tolist()]
        if separator in ";\t" and rng.random() < 0.5:
            lines = [line.replace(".", ",") for line in lines]
        heading = ["Waypoints", f"x{separator}Y"][rng.integers(3) :]
        assert np.array_equal(read_waypoints(file(ending.join(heading + lines))), points)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no line"),
        ("0,1\n0.5,0\n1,-0.25", "pandas"),
        ("# first y and then x\n0 0.5\n-0.25 1", "line 1 leaves in doubt"),
        ("goal_x,goal_y,robot_x,robot_y\n1,0,1,0", "in doubt"),
        ("0,1,0\n1,2,0", "line 1 has 3 values"),
        ("0,5 0\n1,5 0,25", "line 1"),
        ("1,O\n2,0", "line 1: 'O' is not a number"),
        ("1,0\nthen left\n2,0", "line 2"),
        ("x,y\n#DIV/0!,0\n1,0", "line 2: '#DIV/0!' is not a number"),
        ("1,nan", "not a number"),
        ("[[1, 0], [2]]", "rows differ"),
        ("1,0\n" * 300_000, "limit"),
    ],
    ids=lambda value: value[:20],
)
def test_doubtful_waypoints_are_refused_with_the_cause(file, text, cause):
    with pytest.raises(ValueError, match=cause):
        read_waypoints(file(text))


def test_text_in_another_encoding_is_named(file):
    with pytest.raises(ValueError, match="UTF-8"):
        read_waypoints(file("1,0", "utf-16"))


@pytest.mark.parametrize("text", [CALIBRATION, "\ufeff" + CALIBRATION.upper(), ECHOED * 2])
def test_a_calibration_gives_the_rectified_camera(file, text):
    expected = PinholeCamera(width=640, height=480, fx=617, fy=616, cx=319.5, cy=239.5)
    assert read_calibration(file(text)).lenses[0].rectified == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CALIBRATION.replace("image_height", "rows"), "image_height"),
        (CALIBRATION.replace("319.5", "319,5"), "projection_matrix"),
        (ECHOED.replace("617", "0"), "not calibrated"),
        ("just words", "key: value"),
    ],
)
def test_a_bad_calibration_names_the_cause(file, text, cause):
    with pytest.raises(ValueError, match=cause):
        read_calibration(file(text))


def test_a_kalibr_chain_gives_a_raw_pair_with_its_baseline(file):
    (left, right), raw = read_calibration(file(KALIBR))
    assert (raw, left.camera(raw).fy, left.d[0]) == (True, 401, -0.2)
    assert right.p[3] == pytest.approx(-400 * 0.11)


def test_real_calibrations_open(data):
    lenses = [read_calibration(path).lenses[0] for path in sorted(data.glob("bags/calibration/*"))]
    assert [round(lens.camera(raw=False).fx) for lens in lenses] == [158, 348, 852, 1022, 1015]
    for lens in lenses:
        flat = np.ones((lens.height, lens.width), np.float32)
        assert lens.undistorted(flat, raw=True).mean() > 0.9


def test_a_failed_write_leaves_the_old_file(file):
    path = file("old")
    with pytest.raises(UnicodeError), atomic_write(path) as scratch:
        scratch.write_text("\N{DEGREE SIGN}", encoding="ascii")
    assert [one.read_text() for one in path.parent.iterdir()] == ["old"]


def test_a_file_of_nested_aliases_gets_one_short_line(file):
    lines = ["a0: &a0 [x, x, x, x, x, x, x, x, x]"]
    lines += [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 9)]
    for depth in (3, 8):
        text = "\n".join([*lines[: depth + 1], f"k: *a{depth}", f"d: {['x'] * 900}"])
        with pytest.raises(ValueError, match="file") as error:
            read_calibration(file(text))
        assert len(explain(error.value)) < 700


def test_sixteen_bit_grey_reads_as_its_eight_bit_twin(tmp_path, rng):
    grey = rng.integers(0, 256, (4, 6), np.uint8)
    Image.fromarray(257 * grey.astype(np.uint16)).save(tmp_path / "deep.png")
    assert np.array_equal(read_picture(tmp_path / "deep.png"), np.dstack([grey] * 3))


def test_stray_and_odd_images_in_a_topomap_are_named(tmp_path, caplog):
    for name in ("0.png", "1.png", "3a.png", "6 (1).png"):
        Image.new("RGB", (8, 6)).save(tmp_path / name)
    assert len(list(read_topomap(tmp_path))) == 2
    assert "not 3a.png, 6 (1).png" in caplog.text
    Image.new("RGB", (6, 8)).save(tmp_path / "2.png")
    with pytest.raises(ValueError, match=r"2\.png is 6x8"):
        list(read_topomap(tmp_path))
