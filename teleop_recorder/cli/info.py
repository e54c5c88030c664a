"""`teleop info`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument

from teleop_recorder.cli.options import AsJson


def say(line: str) -> None:
    """A bag may come from anywhere, and its text must not steer the terminal."""
    print("".join(c if c.isprintable() else repr(c)[1:-1] for c in line))


def info(
    bag: Annotated[Path, Argument(metavar="BAG", help="A ROS 2 bag's folder, or one file of it.")],
    as_json: AsJson = False,
) -> None:
    """Read all of a bag, and list its topics. It fails if any declared message is missing."""
    from teleop_recorder.bags.foreign import Bag

    found, first_ns, last_ns = Bag(bag), 2**64, 0
    for _, log_ns, _, _ in found.messages():
        first_ns, last_ns = min(first_ns, log_ns), max(last_ns, log_ns)
    channels, counts = sorted(found.channels.items()), found.counts
    if as_json:
        topics = {name: {"type": each.type, "count": counts[name]} for name, each in channels}
        span = {"start_ns": first_ns if counts else None, "end_ns": last_ns if counts else None}
        print(json.dumps({"topics": topics, "messages": counts.total(), **span}, indent=1))
        return
    say(f"{found.path}: {counts.total()} messages, {max(last_ns - first_ns, 0) / 1e9:.1f} s")
    width = max((len(name) for name, _ in channels), default=0)
    for name, channel in channels:
        say(f"  {name:{width}}  {counts[name]:8}  {channel.type}")
