"""Too few viewpoints, and pictures that lag the arm while their stamps look right."""

import numpy as np

from benchmarks.gate.faults.case import Case, cameras, fault, fixed_cameras, pick, stereo_pair


def _sees_its_motion(take):
    """The SO-101 footage was not recorded with the joints beside it."""
    return cameras(take, ("wrist",)) and take.rig["name"] != "so101"


@fault(
    "coverage", "", "wrist", "wrist head", "wrist overhead_left overhead_right", needs=stereo_pair
)
def few_viewpoints(take, kept, _):
    rig = take.rig | {"cameras": {name: take.rig["cameras"][name] for name in kept.split()}}
    gone = [n for n in take.streams if n.partition(".")[0] in set(cameras(take)) - {*kept.split()}]
    return Case(take.but(rig=rig).with_streams(dict.fromkeys(gone)))


def _late(take, camera, late_ms):
    return Case(take.with_latency(camera, late_ms), tuple(take.device(camera)))


@fault("latency", "ms", 35, 70, -100, 200, needs=_sees_its_motion)
def wrist_camera_late(take, late_ms, _):
    return _late(take, "wrist", late_ms)


@fault("latency", "ms", 35, 70, -100, 200, needs=fixed_cameras)
def fixed_camera_late(take, late_ms, random):
    return _late(take, pick(random, fixed_cameras(take)), late_ms)


@fault("latency", "frames", 1, 3, needs=stereo_pair, also=("timing",))
def stereo_pictures_behind(take, frames, _):
    """One of the pair has more buffers in its driver. The stamps are still the same."""
    pair = stereo_pair(take)
    stream = take.streams[pair[1]]
    older = stream.only(np.maximum(np.arange(len(stream.stamps)) - frames, 0))
    return Case(take.with_streams({pair[1]: stream.but(values=older.values)}), pair)
