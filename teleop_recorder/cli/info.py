"""`teleop info`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from segment_marker.errors import printable
from teleop_recorder.cli.options import AsJson

Bag = Annotated[Path, Argument(metavar="BAG", help="A rosbag2 folder, or an MCAP or SQLite file.")]


def info(bag: Bag, as_json: AsJson = False) -> None:
    """List a bag's topics, after reading every message to see that it is whole. Needs no ROS."""
    from segment_marker.errors import TeleopError

    try:
        facts = describe_bag(bag)
    except TeleopError as error:
        raise TeleopError(printable(str(error))) from None
    for note in facts["notes"]:
        print(printable(f"note: {note}"), file=sys.stderr)
    if as_json:
        print(json.dumps(facts, indent=1))
        return
    seconds = ((facts["end_ns"] or 0) - (facts["start_ns"] or 0)) / 1e9
    storage = f"{len(facts['files'])} {facts['storage']} file{'s' * (len(facts['files']) != 1)}"
    print(printable(f"{bag}: {facts['count']} messages over {seconds:.1f} s, in {storage}"))
    topics = facts["topics"]
    names = max(map(len, topics), default=0)
    types = max((len(each["type"]) for each in topics.values()), default=0)
    for name, each in topics.items():
        rate = f"{each['rate_hz']:9.1f} Hz" if each["rate_hz"] else ""
        print(printable(f"  {name:{names}}  {each['type']:{types}}  {each['count']:8}{rate}"))


def describe_bag(path: Path) -> dict[str, Any]:
    from teleop_recorder.bags.foreign.bag import open_bag
    from teleop_recorder.bags.foreign.survey import survey

    with open_bag(path) as bag:
        found = survey(bag).topics
    topics: dict[str, dict[str, Any]] = {}
    for name, channel in sorted(bag.topics.channels.items()):
        topics[name] = {"type": channel.type, "count": 0, "bytes": 0, "rate_hz": None}
        if each := found.get(name):
            count, seconds = len(each.log_ns), int(each.log_ns[-1] - each.log_ns[0]) / 1e9
            rate = round((count - 1) / seconds, 3) if seconds > 0.01 else None
            topics[name] |= {"count": count, "bytes": int(each.sizes.sum()), "rate_hz": rate}
    return {
        "storage": bag.files[0].format if bag.files else "",
        "files": [file.path.name for file in bag.files],
        "count": sum(each["count"] for each in topics.values()),
        "start_ns": min((int(each.log_ns[0]) for each in found.values()), default=None),
        "end_ns": max((int(each.log_ns[-1]) + 1 for each in found.values()), default=None),
        "topics": topics,
        "notes": bag.notes,
    }
