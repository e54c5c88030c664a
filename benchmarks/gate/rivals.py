"""rosbag-doctor and lerobot-doctor, each given what it is meant to read."""

import json
import shutil
import subprocess
from pathlib import Path

from segment_marker.errors import TeleopError
from teleop_recorder.export.options import Options
from teleop_recorder.export.single import export_episode


class Rival:
    def __init__(self, environment: Path, scratch: Path):
        self.scratch = scratch
        argv = [environment / "bin/python", "-I", Path(__file__).with_name("rival.py")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = subprocess.Popen(argv, text=True, **pipes)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def ask(self, *request) -> set[str]:
        print(json.dumps(list(map(str, request))), file=self._process.stdin, flush=True)
        return set(json.loads(self._process.stdout.readline()))

    def learn(self, episodes):
        pass


class RosbagDoctor(Rival):
    """Reads the bag, with a policy that its `baseline` made of the same good episodes."""

    def learn(self, episodes):
        folders = (each.folder for each in episodes)
        if refused := self.ask("rosbag_doctor_policy", self.scratch / "policy.yaml", *folders):
            raise RuntimeError(f"rosbag-doctor made no baseline: {refused}")

    def report(self, _campaign, episode, _has_twin=False):
        return self.ask("rosbag_doctor", episode.folder, self.scratch / "policy.yaml")


class LerobotDoctor(Rival):
    """Reads the episode exported alone, with no gate, and with its JPEGs copied unchanged."""

    def report(self, campaign, episode, has_twin=False):
        """None where it has nothing to read, which does not count against it."""
        if has_twin:
            return None
        out = self.scratch / "dataset"
        try:
            export_episode(campaign, episode.id, out, Options(video="copy"))
        except TeleopError:
            return None
        else:
            return self.ask("lerobot_doctor", out)
        finally:
            shutil.rmtree(out, ignore_errors=True)


RIVALS = {"rosbag-doctor": RosbagDoctor, "lerobot-doctor": LerobotDoctor}
