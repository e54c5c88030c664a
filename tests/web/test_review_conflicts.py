"""Which edits of two reviewers, who have not seen each other's, can both be stored."""

import pytest

from tests.web.review_room import shared_room  # noqa: F401 - the fixture `room`

SLIPS = [(0.3, "failure", {"cause": "slip"}), (0.5, "recovered")]
SLIPS += [(1.0, "failure", {"cause": "slip"}), (1.2, "recovered")]
EDITS = {
    "outcome": {"kind": "outcome", "outcome": "success"},
    "new": {"kind": "failure", "at_ns": 1_500_000_000, "cause": "slip"},
    "another": {"kind": "failure", "at_ns": 1_700_000_000, "cause": "slip"},
    "move": {"kind": "failure", "failure": 0, "at_ns": 400_000_000},
    "remove": {"kind": "remove_failure", "failure": 0},
    "cause": {"kind": "cause", "failure": 0, "cause": "other"},
    "cause_of_next": {"kind": "cause", "failure": 1, "cause": "other"},
}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("pair", "status"),
    [
        ("outcome new", 409),
        ("outcome move", 409),
        ("outcome remove", 409),
        ("outcome cause", 409),
        ("new new", 409),
        ("remove cause", 409),
        ("new another", 200),
        ("new remove", 200),
        ("move cause", 200),
        ("remove cause_of_next", 200),
    ],
)
def test_an_outcome_is_not_set_over_failures_that_were_not_seen(room, pair, status, order):
    episode = room.add(seconds=2, marks=SLIPS, outcome="recovered")
    keys = [each.key for each in episode.untrimmed.failures]
    edits = [EDITS[name] for name in pair.split()[::order]]
    first, second = (e | {"failure": keys[e["failure"]]} if "failure" in e else e for e in edits)
    assert room.post(episode, first, "rev2").status_code == 200
    assert room.post(episode, second, "rev1").status_code == status
    assert episode.again().revision == 1 + (status == 200)
