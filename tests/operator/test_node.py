import pytest

pytest.importorskip("rclpy")

from sensor_msgs.msg import Joy

from tests.operator.bench import JOY, Bench, operator_argv, tap

pytestmark = pytest.mark.ros


@pytest.fixture
def bench(graph):
    return Bench(graph)


def test_joy_runs_an_episode_with_marks_at_the_header_stamps(bench, spawn, tmp_path):
    process = spawn(*operator_argv(tmp_path, JOY, session="s1"))
    assert bench.status("waiting")["waiting_for"] == ["the recorder to start"]
    bench.play_recorder()
    assert bench.status("ready")["prompt"] == "Put the sponge in the bowl"
    pad = bench.publisher(Joy, "/joy")
    stamps = [tap(pad, button, 100 * n) for n, button in enumerate([0, 0, 4, 0, 0])]

    assert bench.mark(5)["outcome"] == "recovered"
    assert bench.kinds() == ["start", "segment", "failure", "recovered", "end"]
    assert [mark["stamp_ns"] for mark in bench.marks] == stamps
    assert {mark["session"] for mark in bench.marks} == {"s1"}
    assert bench.marks[1]["instruction"] == "Grasp the sponge"
    assert bench.marks[2]["cause"] == "slip"
    assert bench.status("ready")["disk_minutes"] == 90
    assert process.interrupt() == 0
