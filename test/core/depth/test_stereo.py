import cv2
import messages
import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image
from scenes import CAMERA, MOUNT, ORIGIN, frame_of, wall, world_of
from scipy.spatial.transform import Rotation

from pathlift_core import Mount, PinholeCamera
from pathlift_core.depth import from_stereo
from pathlift_core.depth.calibration import Calibration
from pathlift_core.depth.stereo_rig import StereoRig, StereoSettings, paired
from pathlift_core.sim.sensors import Stereo, render_rgb

SIZE = (CAMERA.height, CAMERA.width)
# Its disparity is the difference between the views' normalised red.
GRAPH = """<ir_version: 8, opset_import: ["": 17]>
stereo (float[1, 3, 64, 96] left_image, float[1, 3, 64, 96] right_image)
    => (float[1, 1, 64, 96] disparity) <int64[1] red = {0}> {
    difference = Sub(left_image, right_image)
    disparity = Gather<axis = 1>(difference, red)
}"""


def lenses(baseline):
    return [Calibration.from_info(messages.info(CAMERA, b)) for b in (0, baseline)]


@pytest.fixture
def pair(rng):
    left = cv2.GaussianBlur(rng.integers(0, 256, SIZE, np.uint8), (3, 3), 0)
    return left, np.roll(left, -8, axis=1)


def test_a_known_shift_is_recovered(pair):
    depth = from_stereo(*pair, CAMERA, baseline=0.1)
    assert np.isfinite(depth).mean() > 0.9
    assert np.nanmedian(depth) == pytest.approx(CAMERA.fx * 0.1 / 8, rel=0.01)


@pytest.mark.parametrize("distance", [3.5, 5.6, 7.0])
def test_a_far_wall_is_not_drawn_to_a_whole_pixel_of_disparity(rng, distance):
    camera = PinholeCamera.from_fov(320, 240, np.pi / 2)
    depth = Stereo().read(world_of(wall(distance)), ORIGIN, camera, Mount(z=0.4), rng)
    assert np.nanmedian(depth[80:120, 100:220]) == pytest.approx(distance, rel=0.015)


def test_a_wide_pair_is_shrunk_and_keeps_its_scale(pair):
    depth, camera = StereoRig(StereoSettings(match_width=80)).depth(pair, lenses(0.1), raw=False)
    assert depth.shape == (camera.height, camera.width) == (60, 80)
    assert np.nanmedian(depth) == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize("baseline", [0, -0.075])
def test_a_missing_or_negative_baseline_is_named_and_can_be_given(pair, baseline):
    """realsense-ros#427 and rtabmap_ros#1142."""
    with pytest.raises(ValueError, match=f"baseline of {baseline} m"):
        StereoRig(StereoSettings()).depth(pair, lenses(baseline), raw=False)
    depth, _ = StereoRig(StereoSettings(baseline=0.1)).depth(pair, lenses(baseline), raw=False)
    assert np.nanmedian(depth) == pytest.approx(1, rel=0.01)


def test_a_pair_that_is_not_rectified_is(rng):
    camera = PinholeCamera.from_fov(320, 240, np.pi / 2)
    askew = Mount(y=-0.12, z=MOUNT.z, pitch=MOUNT.pitch + 0.04, roll=0.02, yaw=0.02)
    images = [render_rgb(world_of(wall(1.5)), ORIGIN, camera, m, rng) for m in (MOUNT, askew)]
    lens = Calibration.of(camera)
    rectifying = paired(lens, lens, np.linalg.inv(askew.matrix) @ MOUNT.matrix)
    assert Rotation.from_matrix(np.reshape(rectifying[0].r, (3, 3))).magnitude() < 0.03
    depth, _ = StereoRig(StereoSettings()).depth(images, rectifying, raw=True)
    errors = np.abs(depth / frame_of(wall(1.5), camera=camera).depth - 1)
    assert np.isfinite(errors).mean() > 0.5
    assert np.nanquantile(errors, 0.95) < 0.08


def test_the_onnx_interface_is_fed_and_read_to_scale(tmp_path):
    onnx.save(onnx.parser.parse_model(GRAPH), tmp_path / "stereo.onnx")
    rig = StereoRig(StereoSettings(stereo_model=str(tmp_path / "stereo.onnx")))
    left, right = (np.full((*SIZE, 3), colour, np.uint8) for colour in ((200, 0, 0), (20, 90, 50)))
    depth, _ = rig.depth((left, right), lenses(0.1), raw=False)
    disparity = 180 / 58.395 * CAMERA.width / 96
    assert np.nanmedian(depth) == pytest.approx(CAMERA.fx * 0.1 / disparity)
    assert rig.description.endswith("ExecutionProvider")
    assert bool(rig.warning) == ("CPU" in rig.description)


def test_tensorrt_keeps_one_half_precision_engine_for_each_model(tmp_path, monkeypatch):
    asked = []

    def session(path, options, providers, tuning, real=onnxruntime.InferenceSession):
        asked.append(dict(zip(providers, tuning, strict=True))["TensorrtExecutionProvider"])
        return real(path, options, ["CPUExecutionProvider"])

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(onnxruntime, "get_available_providers", onnxruntime.get_all_providers)
    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    settings = StereoSettings(stereo_model=str(tmp_path / "stereo.onnx"))
    for note in ("first", "the second"):
        model = onnx.parser.parse_model(GRAPH)
        model.doc_string = note
        onnx.save(model, settings.stereo_model)
        assert all("did not start" in StereoRig(settings).warning for _ in range(2))
    assert asked[0] == asked[1] != asked[2] == asked[3]
    assert asked[0]["trt_fp16_enable"] == asked[0]["trt_engine_cache_enable"] == "True"
    assert len(list(tmp_path.glob("pathlift/tensorrt/*"))) == 2


def test_another_graph_or_file_is_named(tmp_path):
    onnx.save(onnx.parser.parse_model(GRAPH.replace("left_image", "left")), tmp_path / "a.onnx")
    (tmp_path / "b.onnx").write_text("not a graph")
    for name, cause in (("a", "single-graph export"), ("b", "as an ONNX graph")):
        with pytest.raises(ValueError, match=cause):
            StereoRig(StereoSettings(stereo_model=str(tmp_path / f"{name}.onnx")))


def test_middlebury(data):
    folder = data / "stereo" / "middlebury_motorcycle"
    left, right, visible = (
        np.asarray(Image.open(folder / f"{name}.png").convert("RGB"))
        for name in ("left", "right", "nonoccluded")
    )
    camera = PinholeCamera(width=741, height=497, fx=999.421, fy=999.421, cx=294.182, cy=252.932)
    depth = from_stereo(left, right, camera, 0.193001, right_cx=camera.cx + 32.778)
    truth = np.frombuffer((folder / "disparity.pfm").read_bytes()[-4 * depth.size :], "<f4")
    truth = truth.reshape(depth.shape)[::-1]
    errors = (camera.fx * 0.193001 / depth - 32.778 - truth)[visible[..., 0] == 255]
    covered = np.isfinite(errors)
    print(f"covered {covered.mean():.1%}, off {np.mean(np.abs(errors[covered]) > 3):.1%}")
    assert covered.mean() >= 0.8
    assert np.mean(np.abs(errors[covered]) > 3) < 0.08
