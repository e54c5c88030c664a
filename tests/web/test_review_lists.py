"""The queue, the list and the campaign page, in a real browser."""

import re

from teleop_recorder.campaign import consent
from tests.support import synthetic as s
from tests.support.process import wait_until
from tests.web.review_room import CHECKED_MS, at_position, expect, open_room, press

PROTOCOL = s.PROTOCOL | {"quotas": {"targets": [{"over": ["object"], "episodes": 2}]}}


def showing(page, episode):
    expect(page.locator(".episode")).to_have_attribute("data-id", episode.id)
    at_position(page, 0)


def test_a_queue_is_worked_through_and_the_campaign_page_follows(tmp_path, open_page):
    with open_room(tmp_path / "campaign", reviewer=None, protocol=PROTOCOL) as room:
        page = open_page(room.url)
        page.get_by_label("Reviewer id").fill("not an id")
        press(page, "Enter")
        expect(page.get_by_role("dialog")).to_contain_text("use a pseudonym")
        page.get_by_label("Reviewer id").fill("rev1")
        press(page, "Enter")
        expect(page.get_by_text("Nothing is waiting for you")).to_be_visible()

        consent.grant(room.campaign, "op2")
        slip = [(1, "failure", {"cause": "slip"}), (2, "recovered")]
        plain, other = room.add(), room.add(operator="op2", conditions={"object": "sponge"})
        slipped = room.add(marks=slip, outcome="recovered")
        broken = room.add(streams={"head": s.camera(drop=((1, 2),))})
        usable = re.compile("pass|warn")
        expect(page.locator("tbody .verdict")).to_have_text(
            [usable, "fail", usable, usable], timeout=CHECKED_MS
        )

        press(page, "Enter")
        showing(page, slipped)
        press(page, "a")
        showing(page, broken)
        press(page, "Shift+A")
        page.keyboard.type("The head camera is not used\n")
        showing(page, plain)
        press(page, "p")
        showing(page, broken)
        expect(page.locator(".heading .chips")).to_contain_text("warnoverridden by rev1")
        press(page, "n")
        showing(page, plain)
        press(page, "x", "Enter")
        showing(page, other)
        decisions = [each.again().review.decision for each in (slipped, broken, plain, other)]
        assert decisions == ["accept", "override", "reject", None]

        press(page, "g", "c")
        expect(page.locator(".figure strong")).to_have_text(["4", "3", "3"])
        expect(page.locator(".heat a")).to_have_text(["2/2", "1/2"])
        expect(page.locator(".failures")).to_contain_text("33%")
        expect(page.locator(".throughput tbody th")).to_have_text(["op1", "op2"])
        page.locator(".heat a.hole").click()
        expect(page.locator("tbody tr")).to_have_attribute("data-id", other.id)
        page.get_by_role("button", name="Clear").click()
        page.get_by_label("outcome").select_option("recovered")
        expect(page.locator(".total")).to_have_text("1 episode")
        expect(page.locator("tbody tr").first).to_have_attribute("data-id", slipped.id)


def test_a_copied_in_episode_is_hidden_until_its_operator_consents(tmp_path):
    with open_room(tmp_path / "campaign") as room:
        episode = room.add(seconds=1, operator="op3")

        def shown():
            wait_until(lambda: room.client.get("status").json()["recorded"])
            listed = episode.id in room.client.get("episodes").raise_for_status().text
            return listed, room.client.get(f"episodes/{episode.id}").status_code

        assert shown() == (False, 404)
        consent.grant(room.campaign, "op3")
        assert shown() == (True, 200)
