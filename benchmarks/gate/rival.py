"""Run another tool in its own environment: a request a line in, what it reports a line out.

This imports nothing of the project. It calls what each tool's command calls, and stays up so that
Python starts only once.
"""

import json
import re
import sys
from pathlib import Path


def rosbag_doctor(bag, policy):
    from rosbag_doctor.doctor import inspect_bag

    issues = inspect_bag(bag, policy).issues
    return [f"{'FAIL' if e.severity == 'error' else 'WARN'} {e.code} {e.topic}" for e in issues]


def rosbag_doctor_policy(policy, *bags):
    """Its own baseline of each good bag, widened until it admits them all."""
    from rosbag_doctor.baseline import build_baseline

    topics = {}
    for bag in bags:
        for topic, rule in build_baseline(bag)["topics"].items():
            widest = topics.setdefault(topic, rule)
            for key, wider in (("max_gap_ms", max), ("min_coverage", min)):
                if key in rule and key in widest:
                    widest[key] = wider(widest[key], rule[key])
    steady = {topic: rule for topic, rule in topics.items() if not topic.startswith("/teleop/")}
    Path(policy).write_text(json.dumps({"version": 1, "topics": steady}))
    return []


def lerobot_doctor(dataset):
    from lerobot_doctor.dataset_loader import load_local
    from lerobot_doctor.runner import run_checks

    # Counts and values differ between any two datasets, so only a column's index is kept.
    return [
        f"{each.severity.value} " + re.sub(r"(?<![\[\d])-?\d[\d.]*", "#", each.message)
        for result in run_checks(load_local(Path(dataset))).results
        for each in result.messages
        if each.severity.value != "PASS"
    ]


if __name__ == "__main__":
    jobs = {each.__name__: each for each in (rosbag_doctor, rosbag_doctor_policy, lerobot_doctor)}
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        try:
            said = jobs[name](*arguments)
        except ImportError:
            raise
        except Exception as error:  # Refusing a damaged file is a way of reporting it.
            said = [f"FAIL refused: {type(error).__name__}"]
        print(json.dumps(said), flush=True)
