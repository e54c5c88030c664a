import cv2
import numpy as np
import pytest

from teleop_recorder.config.quality import Quality
from teleop_recorder.quality.examine import compare, examine
from tests.quality import scenes
from tests.quality.scenes import (
    arm,
    assert_only,
    filming,
    from_above,
    from_wrist,
    jpeg,
    judged,
    paused,
    shifted,
    swing,
)
from tests.support import synthetic
from tests.support.synthetic import Source, compressed_image, make_campaign, raw_image

VIEWS = {"wrist": from_wrist, "top": from_above}


@pytest.fixture
def campaign(tmp_path):
    return make_campaign(tmp_path / "campaign")


def held(first, last):
    return lambda at: swing(first if first <= at + 1e-6 < last else at)


def blur(sigma):
    return lambda pixels: cv2.GaussianBlur(pixels, (0, 0), sigma)


def overwritten(pixels):
    data = jpeg(pixels)
    return data[:9000] + np.random.default_rng(0).bytes(2000) + data[11000:]


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("noise", [False, True])
def test_a_good_episode_passes_though_it_stops_dead(campaign, raw, noise):
    motion = paused(2, 3.5)
    cameras = {name: filming(view, motion, raw=raw, noise=noise) for name, view in VIEWS.items()}
    assert judged(campaign, arm(motion) | cameras) == []


def test_numbered_frames_pass(campaign):
    assert scenes.signals(examine(synthetic.add_episode(campaign, seconds=4))) == []


@pytest.mark.parametrize("name", VIEWS)
@pytest.mark.parametrize(("raw", "noise"), [(False, False), (False, True), (True, False)])
@pytest.mark.parametrize(("last", "severity"), [(2.14, "warn"), (3, "fail")])
def test_frozen(campaign, name, raw, noise, last, severity):
    camera = filming(VIEWS[name], held(2, last), raw=raw, noise=noise)
    found = judged(campaign, arm() | {name: camera})
    assert_only(found, "images.frozen", severity, name, (2.033, last))


@pytest.mark.parametrize("name", VIEWS)
@pytest.mark.parametrize("first", [-1, 2])
def test_frozen_to_the_end(campaign, name, first):
    found = judged(campaign, arm() | {name: filming(VIEWS[name], held(first, 9), noise=False)})
    assert_only(found, "images.frozen", "fail", name, (max(first + 0.033, 0), 4))


def test_frozen_and_encoded_anew_each_time(campaign):
    qualities = iter(np.random.default_rng(0).integers(60, 95, 99).tolist())
    camera = filming(from_wrist, held(1, 2), lambda each: jpeg(each, next(qualities)), (1, 2))
    found = judged(campaign, arm() | {"wrist": camera})
    assert_only(found, "images.frozen", "fail", "wrist", (1.033, 2))


def test_an_arm_that_leaves_a_noiseless_view_is_no_freeze(campaign):
    def view(position):
        x = int(330 + 200 * position[0])
        return cv2.circle(scenes.table()[:240, :320].copy(), (x, 120), 25, (250, 250, 250), -1)

    assert judged(campaign, arm() | {"top": filming(view, noise=False)}) == []


@pytest.mark.parametrize("stops", [-1, 1.5])
def test_the_wrist_camera_of_an_arm_that_rests_while_another_works(campaign, stops):
    main = scenes.RIG["arms"]["main"]
    rig = scenes.RIG | {"arms": {"main": main, "other": main | {"state": "/s", "action": "/a"}}}
    other = {name.replace("main", "other"): each for name, each in arm().items()}
    resting = held(stops, 9)

    def found(noise):
        wrist = filming(from_wrist, resting, noise=noise)
        findings = judged(campaign, arm(resting) | other | {"wrist": wrist}, rig)
        return [each[1] for each in findings if each[0] == "images.frozen"]

    assert (found(noise=True), found(noise=False)) == ([], ["fail"])


def test_every_frame_sent_twice_warns(campaign):
    camera = filming(from_wrist, lambda at: swing((at + 1e-6) // (1 / 15) / 15), noise=False)
    found = judged(campaign, arm() | {"wrist": camera})
    assert_only(found, "images.frozen", "warn", "wrist", (0, 4), within=0.1)


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(
    ("spoil", "last", "check", "severity"),
    [
        (np.zeros_like, 1.03, "black", "warn"),
        (np.zeros_like, 2, "black", "fail"),
        (lambda pixels: pixels // 6, 2, "black", "warn"),
        (lambda pixels: np.full_like(pixels, 128), 2, "black", "fail"),
        (lambda pixels: cv2.convertScaleAbs(pixels, alpha=5), 1.1, "blown_out", "warn"),
        (lambda pixels: cv2.convertScaleAbs(pixels, alpha=5), 2, "blown_out", "fail"),
        (blur(1.5), 1.1, "blurred", "warn"),
        (blur(4), 2.5, "blurred", "fail"),
        (lambda pixels: pixels[::2, ::2].copy(), 1.03, "size_changed", "fail"),
    ],
)
def test_spoilt_frames(campaign, raw, spoil, last, check, severity):
    camera = filming(from_above, spoil=spoil, during=(1, last), raw=raw)
    found = judged(campaign, arm() | {"top": camera})
    assert_only(found, f"images.{check}", severity, "top", (1, last))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda pixels: b"not a picture",
        lambda pixels: jpeg(pixels)[:9000],
        lambda pixels: jpeg(pixels)[:9000] + b"\xff\xd9",
        overwritten,
    ],
    ids=["other data", "cut", "cut and closed", "overwritten"],
)
def test_one_broken_jpeg(campaign, spoil):
    camera = filming(from_wrist, spoil=spoil, during=(1.03, 1.06))
    found = judged(campaign, arm() | {"wrist": camera})
    assert_only(found, "images.undecodable", "fail", "wrist", (1.033, 1.066), within=0.01)


def test_progressive_padded_and_restarting_jpegs_are_whole(campaign):
    options = [[cv2.IMWRITE_JPEG_PROGRESSIVE, 1], [cv2.IMWRITE_JPEG_RST_INTERVAL, 4]]
    turns = iter(options * 99)

    def encode(pixels):
        return cv2.imencode(".jpg", pixels, next(turns))[1].tobytes() + bytes(40)

    assert judged(campaign, arm() | {"wrist": filming(from_wrist, spoil=encode)}) == []


def test_a_camera_with_no_good_frame(campaign):
    found = judged(campaign, arm() | {"top": filming(from_above, spoil=lambda _: b"")})
    assert_only(found, "images.undecodable", "fail", "top", (0, 4))


def test_a_fault_before_the_start_does_not_count(campaign):
    camera = filming(from_wrist, spoil=np.zeros_like, during=(-1, -0.1))
    assert judged(campaign, arm() | {"wrist": camera}) == []


def test_a_white_table_does_not_fail(campaign):
    def view(position):
        pixels = np.full((240, 320, 3), 255, np.uint8)
        return cv2.circle(pixels, np.rint(120 + 99 * position[:2]).astype(int), 30, (0, 0, 99), -1)

    assert {each[1] for each in judged(campaign, arm() | {"top": filming(view)})} == {"warn"}


@pytest.mark.parametrize("kind", ["16UC1", "32FC1", "png"])
@pytest.mark.parametrize("check", ["empty_depth", "frozen"])
def test_depth(campaign, kind, check):
    def make(_, at, stamp_ns):
        depth = from_above(held(1.1, 1.5)(at))[::2, ::2, 0].astype("u2") + 500
        depth *= not (check == "empty_depth" and 1.1 <= at + 1e-6 < 1.5)
        if kind == "png":
            data = bytes(12) + cv2.imencode(".png", depth)[1].tobytes()
            return compressed_image(stamp_ns, data, "16UC1; compressedDepth png")
        metres = np.where(depth, depth / 1000, np.nan).astype("f4")
        return raw_image(stamp_ns, depth if kind == "16UC1" else metres, kind)

    rig = scenes.RIG | {"cameras": {"top": scenes.RIG["cameras"]["top"] | {"depth": "/depth"}}}
    found = judged(campaign, arm() | {"top": filming(from_above), "top.depth": Source(make)}, rig)
    assert_only(found, f"images.{check}", "fail", "top.depth", (1.1, 1.5))


@pytest.mark.parametrize("pixels", [3, 40])
def test_a_knocked_camera(campaign, pixels):
    camera = filming(from_above, spoil=lambda each: shifted(each, pixels), during=(2.2, 9))
    found = judged(campaign, arm() | {"top": camera})
    assert_only(found, "calibration.camera_moved", "warn", "top", (2.2, 2.233))


@pytest.mark.parametrize(("view", "severity"), [("overhead", "fail"), ("egocentric", "warn")])
def test_a_knock_fails_where_it_makes_the_extrinsics_wrong(campaign, view, severity):
    placed = {"view": view, "extrinsics": {"parent": "base_link", "xyz": [0, 0, 1]}}
    rig = scenes.RIG | {"cameras": {"top": scenes.RIG["cameras"]["top"] | placed}}
    camera = filming(from_above, spoil=lambda each: shifted(each, 40), during=(2.2, 9))
    found = judged(campaign, arm() | {"top": camera}, rig)
    assert_only(found, "calibration.camera_moved", severity, "top", (2.2, 2.233))


def test_a_lamp_and_a_carried_camera_are_not_knocks(campaign):
    dimmed = filming(from_above, spoil=lambda pixels: pixels // 2, during=(2, 9))
    assert judged(campaign, arm() | {"top": dimmed}) == []
    assert judged(campaign, arm() | {"top": filming(from_wrist)}) == []


def test_against_other_episodes(campaign):
    def report(spoil=None, view=from_above):
        streams = arm() | {"top": filming(view, spoil=spoil)}
        return examine(scenes.record(campaign, streams, seconds=2))

    def said(*how):
        found = scenes.signals(compare(report(*how), peers, Quality()))
        return [(each.check, each.severity) for each in found]

    def rearranged(pixels):
        pixels[60:180, 80:240] = np.roll(pixels[60:180, 80:240], 9, axis=1)
        return pixels

    peers = [report() for _ in range(3)]
    turn = cv2.getRotationMatrix2D((160, 120), 3, 1)
    moved = [("calibration.camera_moved", "warn")]
    assert said(lambda pixels: shifted(pixels, 2, 2)) == moved
    assert said(lambda pixels: cv2.warpAffine(pixels, turn, scenes.SIZE)) == moved
    assert said(lambda pixels: (pixels * np.linspace(0.4, 1, 320)[:, None]).astype("u1")) == []
    assert said(rearranged) == []
    assert said(None, lambda position: from_above(position, seed=1)) == []
    assert ("images.blurred", "fail") in said(blur(4))


@pytest.mark.parametrize(
    ("encoding", "shape", "kind"),
    [
        ("mono8", (1, 1), "u1"),
        ("mono16", (3, 900), "u2"),
        ("32FC1", (48, 64), "f4"),
        ("bayer_rggb8", (48, 64), "u1"),
        ("yuv422", (48, 63, 2), "u1"),
        ("rgba8", (700, 5, 4), "u1"),
    ],
)
def test_odd_frames_break_no_check(campaign, encoding, shape, kind):
    def make(number, _, stamp_ns):
        pixels = np.random.default_rng(number).integers(0, 60_000, shape).astype(kind)
        return raw_image(stamp_ns, pixels, encoding)

    found = judged(campaign, arm() | {"top": Source(make)}, seconds=1)
    assert "gate.error" not in [each[0] for each in found]


def square_on(ground, colour=(0, 0, 230), side=20, reach=99):
    def view(position):
        pixels = np.full((240, 320, 3), ground, np.uint8)
        corner = np.rint(110 + reach * position[:2]).astype(int)
        return cv2.rectangle(pixels, corner, corner + side, colour, -1)

    return view


@pytest.mark.parametrize("raw", [False, True])
def test_the_grey_that_a_decoder_fills_in_may_be_a_scenes_own(campaign, raw):
    camera = filming(square_on(128, side=40), raw=raw, noise=False)
    assert judged(campaign, arm() | {"top": camera}) == []


@pytest.mark.parametrize(("ground", "colour"), [(0, (255, 255, 255)), (255, (0, 0, 0))])
def test_a_small_thing_on_a_plain_ground_only_warns_until_it_freezes(campaign, ground, colour):
    def failures(motion):
        camera = filming(square_on(ground, colour), motion, noise=False)
        return [each for each in judged(campaign, arm() | {"top": camera}) if each[1] == "fail"]

    assert failures(swing) == []
    assert_only(failures(held(2, 3)), "images.frozen", "fail", "top", (2.033, 3))


def test_a_slow_turn_in_whole_pixels_does_not_fail_but_a_freeze_does(campaign):
    def failures(motion, reach):
        view = square_on(90, (250, 250, 250), 40, reach)
        camera = filming(lambda position: view(position * [1, 0, 0]), motion, noise=False)
        return [each for each in judged(campaign, arm() | {"wrist": camera}) if each[1] == "fail"]

    assert failures(swing, reach=6) == []
    assert_only(failures(held(2, 3), 25), "images.frozen", "fail", "wrist", (2.033, 3), 0.1)


def test_a_noisy_view_of_a_still_scene_fails_only_if_its_noise_stops(campaign):
    def noisy(seed):
        grain = np.random.default_rng(seed).normal(0, 4, (48, 64, 3))
        return (scenes.table()[:48, :64] + grain).clip(0, 255).astype("u1")

    def camera(held_frames):
        return Source(lambda n, _, at_ns: raw_image(at_ns, noisy(0 if n in held_frames else n)))

    assert "fail" not in [each[1] for each in judged(campaign, arm() | {"top": camera(())})]
    found = judged(campaign, arm() | {"top": camera(range(60, 90))})
    assert [each[:3] for each in found] == [("images.frozen", "fail", "top")]


def test_a_light_and_a_dark_thing_that_meet_are_no_blur(campaign):
    def view(position, gap):
        pixels = np.full((240, 320, 3), 120, np.uint8)
        left = 100 + round(40 * position[0])
        pixels[40:200, left - 30 : left] = 30
        pixels[40:200, left + gap : left + gap + 30] = 210
        return pixels

    camera = filming(lambda position: view(position, 6 if position[0] < -0.6 else 60))
    assert "images.blurred" not in [each[0] for each in judged(campaign, arm() | {"top": camera})]
