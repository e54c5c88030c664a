"""Watching and correcting one episode, in a real browser."""

import re

import numpy as np
import pytest
import yaml

from teleop_recorder.align.rows import align_episode
from teleop_recorder.campaign.latency import LatencyCalibration, SavedCamera, save_calibration
from teleop_recorder.cli.main import app
from teleop_recorder.export.single import export_episode
from tests.export import readers
from tests.importing.bags import rig_bursts, write_mcap
from tests.quality import good
from tests.support import synthetic as s
from tests.web.review_room import (
    CHECKED_MS,
    at_position,
    expect,
    numbers_shown,
    press,
    saved,
    seconds_of,
    shared_room,  # noqa: F401 - the fixture `room`
)


@pytest.fixture
def watch(room, open_page):
    def opened(episode):
        at_position(page := open_page(room.page_of(episode)), 0)
        return page

    return opened


def exported(room, episode, out):
    export_episode(room.campaign, episode.id, out)
    [found] = readers.lerobot(out)
    return found


def drag(page, handle, share):
    handle.hover()
    # In one step, since a verdict that arrives draws the lanes again.
    track = page.evaluate("document.querySelector('.lane.segments .track').getBoundingClientRect()")
    page.mouse.down()
    page.mouse.move(track["x"] + track["width"] * share, track["y"] + 10, steps=3)
    page.mouse.up()


def test_the_frame_shown_is_the_exported_rows(room, watch, tmp_path):
    rig = good.rig_with(top={"topic": "/top/image_raw"}) | {"name": "late"}
    streams = {"wrist": s.camera(rate=22, phase=0.011), "head": s.camera("png", phase=0.02)}
    episode = room.add(rig=rig, seconds=2, streams=streams)
    cameras = {"head": SavedCamera(latency_ns=s.ns(0.1))}
    late = LatencyCalibration(rig="late", at_ns=1, episodes=[episode.id], cameras=cameras)
    save_calibration(room.campaign.root, late)
    rows, page = exported(room, episode, tmp_path / "out"), watch(episode)

    def row(number):
        return {name: s.number_of(rows[f"image.{name}"][number]) for name in good.CAMERAS}

    assert row(0)["head"] - row(0)["top"] in (2, 3)
    for number in range(5):
        at_position(page, number)
        assert numbers_shown(page) == row(number)
        press(page, "ArrowRight")
    press(page, "End")
    at_position(page, 59)
    assert numbers_shown(page) == row(59)
    expect(page.locator(".readout")).to_contain_text("row 59 of 60")
    values = page.locator('[data-plot="joints"] li .number').all_text_contents()
    assert values == [f"{each:.2f}" for each in rows["state"][59][:2]]


def test_cameras_stay_in_step_at_four_times_the_speed(room, watch):
    page = watch(room.add())
    page.evaluate("""() => {
        const red = (canvas, x) => canvas.getContext("2d").getImageData(x, 12, 1, 1).data[0];
        const stripes = (canvas) => [...Array(16).keys()].reduce(
            (sum, bit) => sum + (red(canvas, bit * 4 + 2) > 127) * 2 ** bit, 0);
        window.seen = [];
        const look = () => {
            seen.push([...document.querySelectorAll(".tile canvas")].map(stripes));
            requestAnimationFrame(look);
        };
        look();
    }""")
    press(page, ".", ".", " ")
    at_position(page, 119)
    expect(page.get_by_label("Play")).to_be_visible()
    seen = np.array(page.evaluate("seen"))
    assert (seen == seen[:, :1]).all()
    assert (np.diff(seen[:, 0]) >= 0).all()
    assert 1 < len(np.unique(seen)) <= 31


def test_a_dragged_boundary_is_in_the_export(room, watch, tmp_path):
    episode = room.add(seconds=3)
    page = watch(episode)
    drag(page, page.get_by_title("Start of grasp"), 0.5)
    saved(page, 1)
    at_position(page, 45)
    rows = exported(room, episode, tmp_path / "out")
    assert rows["segment"].index("grasp") == 45
    assert s.number_of(rows["image.wrist"][45]) == numbers_shown(page)["wrist"]
    expect(page.locator(".history")).to_contain_text("rev1 moved the start of grasp to 0:01.50")
    press(page, "z")
    saved(page, 2)
    assert seconds_of(episode, episode.again().timeline.segments[1].start_ns) == 1


def test_an_imported_episode_is_segmented_and_trimmed_by_keyboard(room, watch, tmp_path):
    bag, rig = write_mcap(tmp_path / "plain.mcap", rig_bursts(3)), tmp_path / "rig.yaml"
    rig.write_text(yaml.safe_dump(s.RIG, sort_keys=False))
    known = set(room.campaign.episode_ids())
    options = ["--task", "cube_to_bowl", "--operator", "op1", "--condition", "object=sponge"]
    app(
        ["import", *map(str, (room.campaign.root, bag, "--rig", rig)), *options],
        standalone_mode=False,
    )
    [episode] = map(room.campaign.episode, set(room.campaign.episode_ids()) - known)
    page = watch(episode)
    press(page, "Shift+ArrowRight", "s")
    expect(page.get_by_role("dialog")).to_contain_text("Grasp the sponge")
    press(page, "Enter")
    saved(page, 2)
    press(page, "Shift+ArrowRight", "s", "Enter")
    saved(page, 3)
    press(page, "Shift+ArrowRight", "s", "4")
    page.keyboard.type("retreat")
    press(page, "Tab")
    page.keyboard.type("Move away 2 cm\n")
    saved(page, 4)
    rows = align_episode(episode.again())
    assert [rows.labels.instruction[n] for n in (29, 30, 59, 60, 90)] == [
        "Move above the sponge",
        *["Grasp the sponge"] * 2,
        "Put it in the bowl",
        "Move away 2 cm",
    ]
    press(page, "m", "]")
    saved(page, 6)
    rows = align_episode(episode.again())
    assert [each.name for each in rows.timeline.segments] == ["approach", "grasp", "place"]
    assert len(rows) == 91


def test_trimmed_time_stays_in_view_and_the_trim_can_be_widened(room, watch):
    episode = room.add()
    page = watch(episode)
    press(page, "Shift+ArrowRight", "[", "Shift+ArrowRight", "]")
    expect(page.locator(".readout")).to_contain_text("row 30 of 31")
    assert align_episode(episode.again()).cameras["wrist"].index.tolist() == list(range(45, 76))
    press(page, "Home", "ArrowLeft")
    expect(page.locator(".readout")).to_contain_text("trimmed off")
    assert set(numbers_shown(page).values()) == {44}
    drag(page, page.get_by_title("Start of the trim"), 0.125)
    expect(page.locator(".readout")).to_contain_text("row 0 of 46")
    press(page, "\\")
    expect(page.locator(".readout")).to_contain_text("row 15 of 120")


def test_every_label_is_set_from_the_keyboard(room, watch):
    episode = room.add()
    page = watch(episode)
    press(page, "ArrowDown", "ArrowRight", "ArrowRight", "b", "Shift+ArrowRight", "f", "1")
    saved(page, 2)
    press(page, *["ArrowRight"] * 3, "r", "c", "2", "*")
    saved(page, 5)
    typing = {"l": " firmly", "w": "Low and slow", "h": "pinch", "Shift+L": " now"}
    typing |= {"y": "It was wet", "i": "A dry cube", "Shift+H": "power"}
    for key, text in typing.items():
        press(page, key)
        page.keyboard.type(f"{text}\n")
    saved(page, 12)
    now = episode.again().summary()
    grasp, [failure] = now["segments"][1], now["failures"]
    times = grasp["start_ns"], failure["at_ns"], failure["recovered_ns"]
    assert [seconds_of(episode, each) for each in times] == pytest.approx([1.4, 2.4, 2.5])
    assert (failure["cause"], now["outcome"], now["golden"]) == ("misgrasp", "recovered", True)
    assert grasp["instruction"] == "Grasp the red cube firmly"
    assert (grasp["rationale"], grasp["grasp"], now["grasp"]) == ("Low and slow", "pinch", "power")
    assert (now["reason"], now["counterfactual"]) == ("It was wet", "A dry cube")
    assert now["instruction"] == "Put the red cube in the bowl now"
    press(page, "Delete")
    expect(page.locator(".heading .outcome")).to_have_text("success")
    press(page, "o", "3")
    expect(page.locator(".heading .outcome")).to_have_text("failure")
    press(page, "?")
    expect(page.get_by_role("dialog")).to_contain_text("Move the nearest boundary here")


def test_an_episode_with_no_rows_opens_and_its_verdict_follows_a_trim(room, watch):
    episode = room.add(streams={"head": s.camera(drop=((3.0, 3.6),))})
    page = watch(episode)
    expect(page.locator(".warning")).to_contain_text(re.compile(r"head at 2\.9\d s: a gap of"))
    expect(page.locator(".verdict")).to_have_text("fail", timeout=CHECKED_MS)
    page.locator("button.finding.fail").click()
    at_position(page, 89)
    expect(page.locator(".findings .current .finding.fail")).to_contain_text("a gap of")
    press(page, *["ArrowRight"] * 6)
    at_position(page, 95)
    assert numbers_shown(page) == {"wrist": 110, "head": None, "top": 110}
    press(page, *["ArrowLeft"] * 8, "]")
    expect(page.locator(".verdict")).not_to_have_text(re.compile("fail|checking"))
    expect(page.locator(".warning")).to_be_hidden()


def test_an_interjection_can_be_read_and_gone_to(room, watch):
    page = watch(room.add(seconds=2, marks=[(1, "interjection", {"text": "A bit <b>left</b>"})]))
    expect(page.locator("section.interjections")).to_contain_text("0:01.00 A bit <b>left</b>")
    page.locator("section.interjections button").press("Enter")
    at_position(page, 30)


def test_zooming_keeps_the_playhead_in_view(room, watch):
    page = watch(room.add())
    press(page, "+", "+")
    expect(page.locator(".segments .span")).to_have_text(["approach"])
    press(page, "End")
    expect(page.locator(".segments .span")).to_have_text(["place"])
    press(page, "0")
    expect(page.locator(".segments .span")).to_have_count(3)
