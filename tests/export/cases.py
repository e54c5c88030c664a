"""Campaigns to export, and what any reader of any format must then see.

A reader gives one dict for each episode of the dataset, with `task`, `subtask`, `state`, `action`,
`true_ns`, `intervention`, `failure_cause`, `image.CAMERA` (RGB) and `depth.CAMERA`.
"""

from dataclasses import replace

import av
import cv2
import numpy as np
import yaml
from numpy.testing import assert_allclose, assert_array_equal

from teleop_recorder.campaign.annotations import annotate
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.edits import parse_edit
from teleop_recorder.campaign.entry import Entry
from teleop_recorder.campaign.episode import Episode
from teleop_recorder.export import run
from teleop_recorder.export.options import Options
from tests.support import synthetic as made

ARM = made.RIG["arms"]["main"]
RIG = {
    "name": "bench",
    "cameras": {
        "wrist": {"topic": "/wrist/image_raw/compressed", "view": "wrist"},
        "head": {"topic": "/head/image_raw", "depth": "/head/depth/image_raw"},
    },
    "arms": {"main": ARM | {"pose": "/tool"}},
    "sensors": {"force": "/wrench"},
}
SIZE = 96, 64
TASKS = "Put the red cube in the bowl", "Put the sponge in the bowl"


def export(campaign, out, options=None, **others):
    """Without the gate, since numbered stripes and colour bars are not what a camera sees."""
    return run.export(campaign, out, replace(options or Options(), gate=False), **others)


def mixed_campaign(root):
    """A success, a recovery and a failure, of 2 s each."""
    campaign = made.make_campaign(root)
    streams = {
        "wrist": made.camera(size=SIZE),
        "head": made.camera("raw", SIZE, rate=22, phase=0.001),
        "head.depth": made.camera("depth", SIZE),
    }
    marks = [
        (0.49, "segment"),
        (0.99, "failure", {"cause": "slip"}),
        (1.09, "intervention_start"),
        (1.19, "intervention_end"),
        (1.29, "recovered"),
        (1.39, "interjection", {"text": "Gently, it's «wet»"}),
        (1.49, "segment"),
    ]
    made.add_episode(campaign, RIG, streams=streams, marks=[marks[0], marks[-1]])
    sponge = {"object": "sponge"}
    streams["force"] = None
    made.add_episode(
        campaign, RIG, streams=streams, marks=marks, outcome="recovered", conditions=sponge
    )
    made.add_episode(campaign, RIG, streams=streams, outcome="failure")
    return campaign


SPANS = [(0, range(60)), (1, range(15)), (1, range(30, 60))]
"""What imitation takes of it: the recorded episode, and its rows."""


def check_mixed(episodes):
    assert len(episodes) == len(SPANS)
    for seen, (number, span) in zip(episodes, SPANS, strict=True):
        rows, thing = np.array(span), ("red cube", "sponge")[number]
        seconds = rows / 30
        assert set(seen["task"]) == {TASKS[number]}
        said = f"Move above the {thing}", f"Grasp the {thing}", "Put it in the bowl"
        assert list(seen["subtask"]) == [said[(row >= 15) + (row >= 45)] for row in span]
        start_ns = made.START_NS + number * 3600 * 10**9
        assert_allclose(np.array(seen["true_ns"]) - start_ns, seconds * 1e9, atol=2)
        assert_allclose(seen["state"], made.position(seconds), atol=1e-6)
        sent = np.floor(seconds * 50 + 1e-6) / 50
        # A command stamped at a row's very time may or may not count as in force.
        assert_allclose(seen["action"], made.position(sent + made.COMMAND_LEAD), atol=0.0061)
        assert_array_equal(seen["intervention"], (number == 1) & (rows >= 33) & (rows < 36))
        assert list(seen["failure_cause"]) == [
            "slip" * (number == 1 and 30 <= r < 39) for r in span
        ]
        assert [made.number_of(each) for each in seen["image.wrist"]] == list(rows + 15)
        nearest = np.round((seconds + made.ROLL - 0.001) * 22)
        assert [made.number_of(each) for each in seen["image.head"]] == list(nearest)
        assert_array_equal(seen["depth.head"], [made.numbered_depth(n, SIZE) for n in rows + 15])


COLOURS = np.array(
    [
        (0, 0, 0),
        (255, 255, 255),
        (10, 10, 10),
        (245, 245, 245),
        (128, 128, 128),
        (220, 30, 30),
        (30, 200, 40),
        (30, 40, 220),
        (230, 220, 20),
        (200, 140, 110),
    ],
    np.uint8,
)
"""RGB. The wrong range moves the greys by up to 20 levels, and the wrong matrix the colours."""


def _bars(width, height):
    row = COLOURS[np.arange(width) * len(COLOURS) // width, ::-1]
    return np.ascontiguousarray(np.broadcast_to(row, (height, width, 3)))


def _jpeg(pixels, layout=None):
    if layout is None:
        jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 98])[1].tobytes()
    else:
        # Ubuntu's OpenCV writes only 4:2:0.
        codec = av.CodecContext.create("mjpeg", "w")
        codec.height, codec.width, codec.pix_fmt = *pixels.shape[:2], layout
        codec.options = {"qmin": "1", "qmax": "1"}
        jpeg = bytes(codec.encode(av.VideoFrame.from_ndarray(pixels, "bgr24"))[0])
    return made.camera(payloads=[jpeg])


def _raw(pixels, encoding):
    return made.Source(lambda _, __, stamp_ns: made.raw_image(stamp_ns, pixels, encoding))


def colour_campaign(root):
    """Colour bars from every kind of camera, and float depth."""
    bars, odd = _bars(320, 64), _bars(321, 65)
    streams = {
        "jpeg420": _jpeg(bars),
        "jpeg422": _jpeg(bars, "yuvj422p"),
        "jpeg444": _jpeg(bars, "yuvj444p"),
        "jpeg_grey": _jpeg(cv2.cvtColor(bars, cv2.COLOR_BGR2GRAY)),
        "jpeg_odd": _jpeg(odd),
        "jpeg_hd": _jpeg(_bars(1280, 720)),
        "image_rgb": _raw(bars[..., ::-1], "rgb8"),
        "image_odd": _raw(odd, "bgr8"),
        "image_grey": _raw(cv2.cvtColor(bars, cv2.COLOR_BGR2GRAY), "mono8"),
    }
    cameras = {name: {"topic": f"/{name}/image"} for name in streams}
    cameras["image_rgb"]["depth"] = "/depth"
    streams["image_rgb.depth"] = _raw(METRES, "32FC1")
    campaign = made.make_campaign(root)
    made.add_episode(campaign, made.RIG | {"cameras": cameras}, seconds=0.2, streams=streams)
    return campaign


METRES = np.random.default_rng(0).uniform(0, 9, (7, 9)).astype(np.float32)
METRES[0, :2] = np.nan, np.inf


def check_colours(episodes):
    (seen,) = episodes
    cameras = [key for key in seen if key.startswith("image.")]
    assert len(cameras) == 9
    for key in cameras:
        frames = np.array(seen[key])
        size = {"odd": (65, 321), "hd": (720, 1280)}.get(key.rpartition("_")[2], (64, 320))
        assert frames.shape == (6, *size, 3), key
        middles = ((np.arange(len(COLOURS)) + 0.5) * size[1] / len(COLOURS)).astype(int)
        wanted = COLOURS.astype(float)
        if "grey" in key:
            wanted = np.repeat(wanted @ [[0.299], [0.587], [0.114]], 3, axis=1)
        assert_allclose(frames[:, :, middles].mean(axis=(0, 1)), wanted, atol=3.5, err_msg=key)
    assert_array_equal(seen["depth.image_rgb"], [METRES] * 6)


def configured(campaign, **settings):
    """The campaign, with these keys of campaign.yaml."""
    settings = {key: value for key, value in settings.items() if value is not None}
    campaign.file.write_text(yaml.safe_dump(made.PROTOCOL | settings))
    return Campaign(campaign.root)


def say(episode, kind, author="rev1", **fields):
    return annotate(Episode(episode.folder), parse_edit({"kind": kind, **fields}), author)


def entry(number, **facts):
    """As the catalog gives it."""
    name = f"e{number:05d}"
    usual = {"recorded_id": name, "task": "t", "operator": "op1", "outcome": "success"}
    return Entry(name, "", "", **usual | facts)


def files_of(out):
    return {str(p.relative_to(out)): p.read_bytes() for p in out.rglob("*") if p.is_file()}


RATIONALE = "From above, so that it can't «slip»"


def annotated_campaign(root):
    """Two episodes with no annotation, and between them one with every kind."""
    campaign = made.make_campaign(root)
    marks = [(0.2, "failure", {"cause": "slip"}), (0.3, "recovered")]
    first = made.add_episode(campaign, seconds=1)
    episode = made.add_episode(campaign, seconds=3, marks=marks, outcome="failure")
    made.add_episode(campaign, seconds=1)
    start_ns, timeline = episode.timeline.start_ns, episode.timeline
    grasp = timeline.segments[1].key
    say(episode, "boundary", segment=grasp, at_ns=start_ns + made.ns(0.49))
    say(episode, "language", segment=grasp, instruction="Pinch it")
    say(episode, "language", instruction="Tidy the cube away")
    say(episode, "outcome", outcome="recovered")
    say(episode, "cause", failure=timeline.failures[0].key, cause="misgrasp")
    say(episode, "trim", end_ns=start_ns + made.ns(1.5))
    say(episode, "rationale", segment=grasp, text=RATIONALE)
    say(episode, "grasp", text="power")
    say(episode, "grasp", segment=grasp, text="pinch")
    say(episode, "reason", text="It was wet")
    say(episode, "counterfactual", text="Dry it first")
    say(episode, "golden")
    say(episode, "preference", other=first.id, criterion="safer", winner="this")
    say(episode, "decision", decision="accept", text="Looks right")
    return campaign


def check_annotated(episodes):
    """Of an export with the recipe `all`."""
    plain, seen, _ = episodes
    assert set(plain["rationale"]) == set(plain["grasp"]) == {""}
    assert set(seen["task"]) == {"Tidy the cube away"}
    assert list(seen["subtask"]) == ["Move above the red cube"] * 15 + ["Pinch it"] * 30
    assert list(seen["rationale"]) == [""] * 15 + [RATIONALE] * 30
    assert list(seen["grasp"]) == ["power"] * 15 + ["pinch"] * 30
    assert set(seen["failure_cause"]) == {"misgrasp", ""}
