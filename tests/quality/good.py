"""An episode in which the gate finds nothing, for tests to put one defect into."""

import copy

from teleop_recorder.config.checks import FAMILY_CHECKS
from teleop_recorder.config.quality import Quality
from teleop_recorder.quality.examine import examine
from tests.support import synthetic as s

CALIBRATION = {
    "image_width": 64,
    "image_height": 48,
    "camera_matrix": [51.3, 0, 31.2, 0, 51.1, 24.4, 0, 0, 1],
    "distortion_coefficients": [-0.1, 0.02, 0, 0, 0],
}
CAMERAS = {"wrist": "wrist", "head": "egocentric", "top": "overhead"}
RIG = s.RIG | {
    "cameras": {
        name: {
            "topic": f"/{name}/image_raw/compressed",
            "view": view,
            "calibration": CALIBRATION,
            "extrinsics": {"parent": "base_link", "xyz": [0, 0, 1]},
        }
        for name, view in CAMERAS.items()
    }
}
# Numbered frames and straight-line joints are no lifelike signals.
_SIGNALS = ("images", "motion", "latency", "labels.contradicted", "calibration.camera_moved")
CHECKS = {name: "off" for name in _SIGNALS if name.partition(".")[0] in FAMILY_CHECKS}


def rig_with(**cameras):
    """Changes cameras' keys, or adds a camera like `top`. None removes a key."""
    rig = copy.deepcopy(RIG)
    for name, keys in cameras.items():
        like = RIG["cameras"]["top"] | {"topic": f"/{name}/image_raw/compressed"}
        merged = rig["cameras"].get(name, like) | keys
        rig["cameras"][name] = {key: value for key, value in merged.items() if value is not None}
    return rig


def new_campaign(root, protocol=s.PROTOCOL, checks=None, **quality):
    quality["checks"] = CHECKS | (checks or {})
    return s.make_campaign(root, protocol | {"quality": quality})


def add(campaign, rig=RIG, seconds=4, **options):
    return s.add_episode(campaign, rig, seconds=seconds, **options)


def findings(episode, **limits):
    fresh = type(episode)(episode.folder)
    return examine(fresh, Quality(**{"checks": CHECKS} | limits)).findings


def only(episode, **limits):
    found = findings(episode, **limits)
    assert len(found) == 1, found
    assert found[0].advice
    return found[0]


def kind(finding):
    return finding.check, finding.severity, finding.stream


def seconds(finding, episode):
    start_ns = episode.untrimmed.start_ns
    return (finding.start_ns - start_ns) / 1e9, (finding.end_ns - start_ns) / 1e9


def during(first, last, change):
    """A `stamp` for the first episode of a campaign, which is `change(true_ns)` for that time."""
    span = range(s.START_NS + s.ns(first), s.START_NS + s.ns(last))
    return lambda true_ns: change(true_ns) if true_ns in span else true_ns
