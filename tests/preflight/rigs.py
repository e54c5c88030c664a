"""Small changes to the synthetic rig and campaign."""

import copy

import cv2
import numpy as np
import yaml

from teleop_recorder.campaign.campaign import Campaign
from tests.support.synthetic import PROTOCOL, RIG, add_episode, camera


def rig_with(arm=None, wrist=None, head=None, **keys):
    """None as a value removes that key of the arm."""
    rig = copy.deepcopy(RIG) | keys
    for name, changes in {"wrist": wrist, "head": head}.items():
        if changes:
            rig["cameras"][name] |= changes
    if arm:
        rig["arms"]["main"] = {k: v for k, v in (rig["arms"]["main"] | arm).items() if v}
    return rig


def edited(campaign, **keys):
    campaign.file.write_text(yaml.safe_dump(PROTOCOL | keys))
    return Campaign(campaign.root)


def plain(*levels):
    """A camera whose pictures are one grey each, with sensor noise."""
    noise = np.random.default_rng(0).normal(0, 2, (len(levels) * 3, 48, 64, 3))
    frames = (noise + np.repeat(levels, 3)[:, None, None, None]).clip(0, 255).astype("u1")
    return camera(payloads=[cv2.imencode(".jpg", each)[1].tobytes() for each in frames])


def record(campaign, rig=RIG, **options):
    return add_episode(campaign, rig, seconds=1, **options).id


def capped(campaign, rig=RIG, **options):
    return record(campaign, rig, streams={"wrist": plain(4)}, **options)
