"""A review server on a campaign of numbered frames, and ways to read its page."""

from contextlib import contextmanager
from dataclasses import dataclass

import httpx
import numpy as np
import pytest

from teleop_recorder.campaign import consent
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.web.review.app import review_app
from teleop_recorder.web.security import Access
from teleop_recorder.web.server import serving
from tests.quality import good
from tests.support import synthetic as s

CHECKED_MS = 150_000
"""Checks run at a low priority, so on a busy machine they are the last to get a turn."""

_PIXELS = """canvases => canvases.map(canvas => [
    canvas.parentElement.dataset.camera, canvas.height, canvas.width,
    [...canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data]])"""


@dataclass
class Room:
    campaign: Campaign
    url: str
    client: httpx.Client

    def add(self, **options):
        return good.add(self.campaign, **options)

    def page_of(self, episode):
        return f"{self.url}#/episode/{episode.id}"

    def post(self, episode, edit, author="rev2", seen=0):
        change = {"author": author, "seen": seen, "edit": edit}
        return self.client.post(f"episodes/{episode.id}/annotations", json=change)


@contextmanager
def open_room(root, reviewer="rev1", token=None, protocol=s.PROTOCOL):
    campaign = Campaign(root) if root.exists() else good.new_campaign(root, protocol)
    access = Access(port=0, token=token)
    with serving(review_app(root, access, reviewer), access) as url:
        home = url.partition("?")[0]
        with httpx.Client(base_url=f"{home}api/", timeout=120, trust_env=False) as client:
            yield Room(campaign, url, client)


@pytest.fixture(scope="module", name="room")
def shared_room(tmp_path_factory):
    """Tests add their own episodes to it while it is being served."""
    with open_room(tmp_path_factory.mktemp("review") / "campaign") as room:
        consent.grant(room.campaign, "op2")
        yield room


def expect(*arguments):
    from playwright.sync_api import expect

    return expect(*arguments)


def at_position(page, position):
    expect(page.locator(".stage").first).to_have_attribute("data-position", str(position))


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def numbers_shown(page):
    """By camera: the number that its pixels carry, or None where nothing is drawn."""
    found = {}
    for name, height, width, data in page.eval_on_selector_all(".tile canvas", _PIXELS):
        pixels = np.reshape(data, (height, width, 4))
        found[name] = s.number_of(pixels[..., :3]) if pixels[..., 3].all() else None
    return found


def saved(page, lines):
    expect(page.locator(".history li")).to_have_count(lines)


def seconds_of(episode, at_ns):
    return (at_ns - episode.untrimmed.start_ns) / 1e9
