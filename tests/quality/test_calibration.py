import numpy as np
import pytest

from teleop_recorder.config.calibration import load_calibration
from tests.quality import good
from tests.quality.good import CALIBRATION, findings, kind, only
from tests.support import synthetic as s
from tests.support.shared import DATA, needs_data


@pytest.fixture
def add(tmp_path):
    campaign = good.new_campaign(tmp_path / "campaign")

    def episode(streams=None, **cameras):
        return good.add(campaign, good.rig_with(**cameras), seconds=1, streams=streams)

    return episode


def real(name):
    return load_calibration(DATA / "calib" / f"{name}.yaml").model_dump(mode="json")


def info(matrix):
    def make(_, __, stamp_ns):
        k = np.array(matrix, float)
        arrays = np.zeros(5), k, np.eye(3).ravel(), np.c_[k.reshape(3, 3), [0, 0, 0]].ravel()
        roi = s.message("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        fields = s.header(stamp_ns), 48, 64, "plumb_bob", *arrays, 0, 0, roi
        return s.message("sensor_msgs/CameraInfo", *fields)

    return s.Source(make, rate=1)


def transforms(*links):
    def link(parent, child, w=1.0):
        turn = s.message("geometry_msgs/Quaternion", 0.0, 0.0, 0.0, w)
        shift = s.message("geometry_msgs/Vector3", 0.0, 0.0, 0.1)
        moved = s.message("geometry_msgs/Transform", shift, turn)
        return s.message("geometry_msgs/TransformStamped", s.header(0, parent), child, moved)

    return s.Source(lambda *_: s.message("tf2_msgs/TFMessage", [link(*e) for e in links]), rate=1)


@pytest.mark.parametrize(
    ("change", "check"),
    [
        ({"camera_matrix": [1, 0, 0, 0, 1, 0, 0, 0, 1]}, "default"),
        (
            {"camera_matrix": [64, 0, 32, 0, 64, 24, 0, 0, 1], "distortion_coefficients": [0] * 5},
            "default",
        ),
        ({"image_width": 80, "image_height": 60}, "resolution"),
        ({"camera_matrix": [102, 0, 63, 0, 102, 47, 0, 0, 1]}, "resolution"),
        ({"distortion_coefficients": [0.1, 0, 0]}, "coefficients"),
        ({"distortion_model": "equidistant"}, "coefficients"),
    ],
)
def test_a_calibration_that_cannot_be_the_cameras(add, change, check):
    found = only(add(head={"calibration": CALIBRATION | change}))
    assert kind(found) == (f"calibration.{check}", "warn", "head")


def test_what_is_absent_is_one_warning(add):
    found = only(add(head={"calibration": None, "extrinsics": None}))
    assert kind(found) == ("calibration.missing", "warn", "head")
    assert kind(only(add(top={"extrinsics": None}))) == ("calibration.unplaced", "warn", "top")


def test_the_drivers_camera_info_counts(add):
    without = {"calibration": None}
    assert findings(add({"head.info": info(CALIBRATION["camera_matrix"])}, head=without)) == ()
    assert only(add({"head.info": info([0] * 9)}, head=without)).check == "calibration.default"


@needs_data
@pytest.mark.parametrize("name", ["usb_cam", "so101_cam_overhead"])
def test_real_calibrations_pass_at_their_own_size(add, name):
    camera = {"calibration": real(name)}
    assert findings(add({"top": s.camera(size=(640, 480))}, top=camera)) == ()
    assert "640x480" in only(add(top=camera)).message


@needs_data
@pytest.mark.parametrize(("apart", "words"), [(0.12, "0.120 m apart"), (None, "wide"), (0.51, "")])
def test_the_zed_pairs_baseline(add, apart, words):
    def place(x):
        return apart and {"parent": "base_link", "xyz": [x, 0, 1]}

    frames = s.camera(payloads=[s.cv2.imencode(".jpg", s.numbered(1, (1280, 720)))[1].tobytes()])
    episode = add(
        {"top": frames, "right": frames},
        top={"calibration": real("zed_left"), "extrinsics": place(0)},
        right={"calibration": real("zed_right"), "extrinsics": place(apart), "stereo_with": "top"},
    )
    found = [each for each in findings(episode) if each.check != "calibration.unplaced"]
    assert list(map(kind, found)) == [("calibration.baseline", "warn", "right")] * bool(words)
    assert all(words in e.message and e.value == pytest.approx(0.516, abs=1e-3) for e in found)


@pytest.mark.parametrize(
    ("static", "moving", "words"),
    [
        ([("base_link", "mast"), ("mast", "lens")], [], ""),
        ([("mast", "lens")], [("base_link", "mast")], ""),
        ([("mast", "lens")], [("base_link", "tool")], "no transform ties"),
        ([("mast", "lens")], [], "no transform ties"),
        ([("base_link", "lens"), ("table", "lens")], [], "two parents"),
        ([("mast", "lens"), ("lens", "mast")], [], "loop"),
        ([("base_link", "mast", 0.0), ("mast", "lens")], [], "no rotation"),
    ],
)
def test_the_transform_tree(add, static, moving, words):
    streams = {"tf_static": transforms(*static), "tf": moving and transforms(*moving)}
    found = findings(add(streams, top={"extrinsics": None, "frame": "lens"}))
    assert list(map(kind, found)) == [("calibration.tree", "warn", "top")] * bool(words)
    assert all(words in each.message for each in found)


def test_a_wrist_camera_needs_no_tf(add):
    assert findings(add(wrist={"extrinsics": {"parent": "tool0", "xyz": [0, 0, 0.1]}})) == ()


def test_extrinsics_that_were_never_measured(add):
    found = only(add(top={"extrinsics": {"parent": "base_link"}}))
    assert kind(found) == ("calibration.default", "warn", "top")


def test_a_stereo_pair_is_one_viewpoint(add):
    found = only(add(head={"stereo_with": "top"}))
    assert (*kind(found), found.value) == ("coverage.viewpoints", "warn", None, 2)
