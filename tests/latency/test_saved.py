import pytest

from segment_marker.errors import TeleopError
from teleop_recorder.align.rows import align_episode
from teleop_recorder.campaign.latency import (
    FILE_NAME,
    LatencyCalibration,
    SavedCamera,
    in_force,
    save_calibration,
    saved_latencies,
)
from teleop_recorder.campaign.trials import past_trials
from tests.support import synthetic as s
from tests.support.process import teleop


def saved(ms, *episodes, rig="bench", camera="wrist", since=None, clock="stamp"):
    cameras = {camera: SavedCamera(latency_ns=ms * 10**6, clock=clock)}
    return LatencyCalibration(rig=rig, at_ns=0, episodes=episodes, since=since, cameras=cameras)


@pytest.mark.parametrize(
    ("journal", "expected"),
    [
        ([saved(1, "3", "4")], "111111111"),
        ([saved(1, "3", "4"), saved(2, "7")], "111111222"),
        ([saved(1, "3", "4"), saved(2, "7", since="6")], "111112222"),
        ([saved(1, "7"), saved(2, "3", "4")], "222222111"),
        ([saved(1, "3", "4"), saved(2, "3", "4")], "222222222"),
        ([saved(1, "3", "4"), saved(2, "7", since="1")], "222222222"),
        ([saved(1, "3"), saved(2, "7", camera="head"), saved(3, "7", rig="other")], "111111111"),
        ([saved(1, "3", clock="receive")], "---------"),
        ([saved(1, "7", since="5")], "----11111"),
        ([saved(1, "6", "7"), saved(2, "6", "7", since="5")], "----22222"),
        ([saved(1, "5", since="5"), saved(2, "5", "6"), saved(3, "8")], "----22233"),
        ([saved(1, "7", since="5"), saved(2, "3")], "222211111"),
        ([saved(1, "3", "7"), saved(2, "2", "6", since="1")], "222222222"),
        ([saved(1, "1"), saved(2, "8", since="7"), saved(3, "4", since="3")], "113333333"),
        ([saved(1, "7"), saved(2, "2", since="1"), saved(3, "5")], "222233333"),
    ],
)
def test_which_calibration_holds_for_each_of_nine_episodes(journal, expected):
    found = [in_force(journal, "bench", str(n), "wrist", "stamp") for n in range(1, 10)]
    assert "".join(str(each.latency_ns // 10**6) if each else "-" for each in found) == expected


def test_it_replaces_the_stated_latency_of_a_camera_and_its_depth(campaign):
    wrist = {"topic": "/wrist/compressed", "depth": "/wrist/depth", "latency_ms": 40}
    head = {"topic": "/head/compressed", "latency_ms": 15}
    episode = s.add_episode(campaign, s.RIG | {"cameras": {"wrist": wrist, "head": head}})

    def applied(**options):
        timing = align_episode(episode, **options).timing
        return [timing[name].latency_ns / 1e6 for name in ("wrist", "wrist.depth", "head")]

    assert applied() == [40, 40, 15]
    save_calibration(campaign.root, saved(90, "20280101-later"))
    assert applied() == [90, 90, 15]
    assert applied(latencies_ns={"wrist": 5_000_000}) == [5, 5, 15]


@pytest.mark.parametrize("line", ['{"version": 2}', '{"rig": "bench"}', "[]"])
def test_a_journal_that_cannot_be_read_is_never_ignored(campaign, line):
    episode = s.add_episode(campaign)
    (campaign.root / FILE_NAME).write_text(line + "\n")
    with pytest.raises(TeleopError, match=f"{FILE_NAME}:1"):
        align_episode(episode)


@pytest.mark.parametrize(
    "order", ["ours theirs", "theirs ours", "ours theirs theirs", "theirs ours theirs_before"]
)
def test_another_robots_journal_can_be_appended(tmp_path, order):
    files, at_home = {}, []
    for rig, ms in (("ours", 10), ("theirs", 50)):
        home = s.make_campaign(tmp_path / rig)
        episodes = [s.add_episode(home, s.RIG | {"name": rig}, seconds=0.2) for _ in range(3)]
        first, second, third = (each.id for each in episodes)
        save_calibration(home.root, saved(ms, first, rig=rig))
        files[f"{rig}_before"] = (home.root / FILE_NAME).read_bytes()
        save_calibration(home.root, saved(ms + 1, first, rig=rig))
        save_calibration(home.root, saved(ms + 2, third, rig=rig, since=second))
        files[rig] = (home.root / FILE_NAME).read_bytes()
        at_home += [(each.header, saved_latencies(home.root, each.header)) for each in episodes]
    assert [found["wrist"] // 10**6 for _, found in at_home] == [11, 12, 12, 51, 52, 52]
    (tmp_path / FILE_NAME).write_bytes(b"".join(files[name] for name in order.split()))
    assert [(header, saved_latencies(tmp_path, header)) for header, _ in at_home] == at_home


def test_a_bad_line_is_one_error_and_no_episodes_fault(campaign, tmp_path):
    save_calibration(campaign.root, saved(0, s.add_episode(campaign, seconds=1).id))
    s.add_episode(campaign, seconds=1)
    with (campaign.root / FILE_NAME).open("a") as file:
        file.write("junk\n")
    for command, *more in (
        ["check", "--workers", "2"],
        ["preflight"],
        ["export", tmp_path / "out"],
    ):
        result = teleop(command, campaign.root, *more, code=2)
        assert (result.stdout + result.stderr).count(f"{FILE_NAME}:2") == 1
        assert "Traceback" not in result.stderr
    assert not past_trials(campaign)
