"""What a look at the graph learnt about one topic."""

import re
from dataclasses import dataclass
from posixpath import commonpath


@dataclass
class Seen:
    topic: str
    type: str
    publishers: tuple[str, ...] = ()
    """The nodes' full names."""
    installed: bool = True
    heard: bool = False
    rate: float | None = None
    joints: tuple[str, ...] = ()
    """As its messages name them or, for a bare array, as its controller does."""
    length: int = 0
    encoding: str = ""
    wrong_clock: str | None = None

    @property
    def kind(self) -> str:
        return self.type.rpartition("/")[2]

    def named(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.topic, re.IGNORECASE))

    def kinship(self, other: "Seen") -> int:
        """How many leading names the two topics share."""
        return commonpath([self.topic, other.topic]).rstrip("/").count("/")
