"""Two reviewers, lost connections and hostile text, in a real browser."""

import pytest

from teleop_recorder.campaign import consent
from tests.web.review_room import (
    at_position,
    expect,
    press,
    saved,
    seconds_of,
    shared_room,  # noqa: F401 - the fixture `room`
)

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'


def opened(room, open_page, episode, reviewer=None):
    at_position(page := open_page(room.page_of(episode)), 0)
    if reviewer:
        press(page, "g", "r")
        page.get_by_label("Reviewer id").fill(reviewer)
        press(page, "Enter")
        expect(page.locator("#reviewer")).to_contain_text(reviewer)
        at_position(page, 0)
    return page


def test_two_reviewers_never_overwrite_each_other(room, open_page):
    episode = room.add()
    first, second = opened(room, open_page, episode), opened(room, open_page, episode, "rev2")
    expect(first.locator(".open-by")).to_have_text("open by rev2")
    press(first, "y")
    first.keyboard.type("The grip was firm")
    press(second, "y")
    second.keyboard.type("Pure luck\n")
    # Even once the first page has heard of it, its text began from the older one.
    saved(first, 1)
    press(first, "Enter")
    tray = first.locator(".tray")
    expect(tray).to_contain_text("rev2 wrote the reason: “Pure luck”")
    expect(first.get_by_label("Reason")).to_have_value("The grip was firm")
    assert episode.again().review.reason == "Pure luck"
    press(first, "*")
    saved(first, 2)
    press(first, "!", "Enter")
    expect(tray).to_be_empty()
    expect(second.get_by_label("Reason")).to_have_value("The grip was firm")
    assert [each.author for each in episode.again().annotations] == ["rev2", "rev1", "rev1"]


def test_a_boundary_that_another_has_moved_can_be_left_to_them(room, open_page):
    episode = room.add()
    page = opened(room, open_page, episode)
    page.get_by_title("Start of grasp").hover()
    page.mouse.down()
    page.mouse.move(400, 800, steps=2)
    room.post(episode, {"kind": "boundary", "segment": "1", "at_ns": 2 * 10**9})
    page.mouse.up()
    expect(page.locator(".tray")).to_contain_text("rev2 moved the start of grasp to 0:02.00")
    page.get_by_text("Keep theirs").click()
    expect(page.locator(".tray")).to_be_empty()
    assert episode.again().revision == 1


def test_typed_text_outlives_a_failed_request_a_reload_and_leaving(room, open_page):
    episode = room.add()
    page = opened(room, open_page, episode)
    page.route("**/annotations", lambda route: route.abort())
    press(page, "w")
    page.keyboard.type("From above\n")
    expect(page.locator(".tray")).to_contain_text("the server did not answer")
    press(page, "i")
    page.keyboard.type("Half a thou")
    page.reload()
    expect(page.get_by_label("Counterfactual")).to_have_value("Half a thou")
    expect(page.get_by_label("Rationale").first).to_have_value("From above")
    page.unroute("**/annotations")
    page.locator(".tray").get_by_role("button", name="Save").first.click()
    saved(page, 1)
    press(page, "i")
    page.keyboard.type("ght")
    with page.expect_response("**/annotations"):
        page.evaluate("location.hash = '#/campaign'")
    review = episode.again().review
    assert (review.rationales, review.counterfactual) == ({"0": "From above"}, "Half a thought")


def offline(room, open_page, episode):
    page = opened(room, open_page, episode)
    page.route("**/annotations", lambda route: route.abort())
    return page


def step(page, position, *keys):
    press(page, "Shift+ArrowRight")
    at_position(page, position)
    press(page, *keys)


def save_all(page, count):
    page.unroute("**/annotations")
    for done in range(1, count + 1):
        page.locator(".tray").get_by_role("button", name="Save").first.click()
        saved(page, done)
    expect(page.locator(".tray")).to_be_empty()


@pytest.mark.parametrize("key", ["f", "s"])
def test_each_new_failure_or_segment_outlives_a_failed_request(room, open_page, key):
    page = offline(room, open_page, episode := room.add(seconds=4))
    for count in (1, 2):
        step(page, 30 * count, key, "Enter")
        expect(page.locator(".unsaved")).to_have_count(count)
    save_all(page, 2)
    times = [seconds_of(episode, each.edit.at_ns) for each in episode.again().annotations]
    assert times == pytest.approx([1, 2], abs=0.05)


def test_an_unsaved_boundary_is_where_it_was_moved_last(room, open_page):
    page = offline(room, open_page, episode := room.add(seconds=9))
    for count in (1, 2):
        step(page, 30 * count, "b")
        expect(page.locator(".unsaved")).to_contain_text(f"0:0{count}.00")
    save_all(page, 1)
    assert seconds_of(episode, episode.again().annotations[0].edit.at_ns) == pytest.approx(2, 0.02)


def test_an_unsaved_trim_keeps_both_of_its_ends(room, open_page):
    page = offline(room, open_page, episode := room.add(seconds=4))
    step(page, 30, "[")
    expect(page.locator(".unsaved")).to_contain_text("0:01.00")
    step(page, 60, "]")
    expect(page.locator(".unsaved")).to_contain_text("0:02.0")
    save_all(page, 1)
    trim = [seconds_of(episode, each) for each in episode.again().review.trim]
    assert trim == pytest.approx([1, 2], abs=0.05)


def test_an_unsaved_failure_keeps_its_move_and_its_recovery(room, open_page):
    episode = room.add(seconds=4, marks=[(0.5, "failure", {"cause": "slip"})], outcome="failure")
    page = offline(room, open_page, episode)
    step(page, 30, "Shift+F")
    expect(page.locator(".unsaved")).to_contain_text("0:01.00")
    step(page, 60, "r")
    expect(page.locator(".unsaved")).to_contain_text("0:02.00")
    save_all(page, 1)
    edit = episode.again().annotations[0].edit
    times = [seconds_of(episode, each) for each in (edit.at_ns, edit.recovered_ns)]
    assert times == pytest.approx([1, 2], abs=0.05)


def test_text_stays_text(room, open_page):
    episode = room.add()
    room.post(episode, {"kind": "language", "instruction": MARKUP})
    room.post(episode, {"kind": "language", "segment": "0", "name": MARKUP, "instruction": MARKUP})
    page = opened(room, open_page, episode)
    for place in (".history", ".lane.segments", ".readout"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    assert not page.locator("main img, main :text-is('bold')").count()
    page.goto(f"{room.url}#/episodes?text=onerror")
    expect(page.locator("tbody a")).to_have_text([MARKUP])
    assert not page.locator("main img, main :text-is('bold')").count()


def test_an_open_episode_goes_when_its_operator_withdraws(room, open_page):
    page = opened(room, open_page, room.add(operator="op2"))
    consent.withdraw(room.campaign, "op2")
    expect(page.locator(".notice")).to_contain_text("the campaign has no such episode")
    expect(page.locator("canvas")).to_have_count(0)


def test_two_episodes_are_compared(room, open_page):
    sponge = {"conditions": {"object": "sponge"}}
    a, _, b = (
        room.add(**sponge),
        room.add(outcome="failure", **sponge),
        room.add(seconds=3, **sponge),
    )
    page = open_page(f"{room.url}#/episodes?condition=object%3Dsponge")
    expect(page.locator("tbody tr")).to_have_count(3)
    press(page, "j", "j", "Enter")
    at_position(page, 0)
    press(page, "v")
    expect(page.locator(".side").last).to_have_attribute("data-id", b.id)
    for stage in page.locator(".stage").all():
        expect(stage).to_have_attribute("data-position", "0")
    press(page, "Shift+ArrowRight", "q", "s", "c")
    expect(page.locator(".readout .now")).to_have_text(["0:01.00"] * 2)
    expect(page.locator(".ballot [aria-pressed=true]")).to_have_text(["Aq", "Sames", "Bc"])
    # From the other side, the same answers show and are changed in place.
    page.goto(f"{room.url}#/compare/{b.id}/{a.id}")
    expect(page.locator(".ballot [aria-pressed=true]")).to_have_text(["Be", "Sames", "Az"])
    press(page, "q")
    expect(page.locator(".ballot [aria-pressed=true]").first).to_have_text("Aq")
    said = {each.criterion: (each.other, each.winner) for each in a.again().review.preferences}
    assert said == {"smoother": (b.id, "other"), "safer": (b.id, "tie"), "better": (b.id, "other")}
    assert not b.again().annotations
