"""Which episodes a command or a page is about."""

import json
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, get_args

from segment_marker.errors import TeleopError
from segment_marker.marks import Outcome
from teleop_recorder.config.protocol import Protocol, choose
from teleop_recorder.config.quotas import Expertise

OUTCOMES = (*get_args(Outcome), "held")
VERDICTS = ("pass", "warn", "fail", "unchecked")

Given = Iterable[str] | None


@dataclass(frozen=True)
class Filter:
    """An episode must match every field that is set, and any one value of each."""

    tasks: Sequence[str] = ()
    conditions: Mapping[str, Sequence[str]] = field(default_factory=dict)
    sources: Sequence[str] = ()
    rigs: Sequence[str] = ()
    operators: Sequence[str] = ()
    outcomes: Sequence[str] = ()
    verdicts: Sequence[str] = ()
    since: str | None = None
    until: str | None = None
    """Days in UTC, as 2027-01-31; both are included."""
    text: str = ""
    """In the id or the language, whatever the letter case."""
    needs: Sequence[str] = ()
    golden: bool | None = None
    reviewed: bool | None = None
    urgent: bool | None = None
    """It is held for review, fails the gate, or has a failure."""
    ids: Sequence[str] = ()
    consenting: Sequence[str] | None = None
    """Only these operators' episodes, even if there are none, and those that cannot be read."""

    @classmethod
    def parse(
        cls,
        protocol: Protocol,
        *,
        tasks: Given = None,
        conditions: Given = None,
        sources: Given = None,
        rigs: Given = None,
        outcomes: Given = None,
        verdicts: Given = None,
        needs: Given = None,
        since: str | None = None,
        until: str | None = None,
        known: Mapping[str, Iterable[str]] | None = None,
        **others: Any,
    ) -> "Filter":
        """From what a user typed; `conditions` are `key=value`.

        `known` is `Catalog.known()`: episodes may have tasks and conditions that campaign.yaml has
        since lost, and only they name rigs.
        """
        from teleop_recorder.config.rig import Source  # slow to load, and `status` has no filter

        known = known or {}

        def chosen(what: str, given: Given, choices: Iterable[str]) -> tuple[str, ...]:
            choices = list(dict.fromkeys([*choices, *known.get(what, ())]))
            return tuple(sorted({choose(what, each, choices) for each in given or ()}))

        wanted: dict[str, tuple[str, ...]] = {}
        for pair in conditions or ():
            key, equals, value = pair.partition("=")
            if not equals:
                raise TeleopError(f"condition {pair!r} should look like key=value")
            (key,) = chosen("condition", [key], protocol.conditions)
            values = [*protocol.conditions.get(key, ()), *known.get(f"{key}=", ())]
            folded = choose(key, value, values).casefold()
            spellings = (each for each in values if each.casefold() == folded)
            wanted[key] = tuple(sorted({*wanted.get(key, ()), *spellings}))
        since, until = _day("since", since), _day("until", until)
        if since and until and since > until:
            raise TeleopError(f"since {since} is after until {until}")
        return cls(
            tasks=chosen("task", tasks, protocol.tasks),
            conditions=dict(sorted(wanted.items())),
            sources=chosen("source", sources, get_args(Source)),
            rigs=chosen("rig", rigs, ()) if known else tuple(sorted(rigs or ())),
            outcomes=chosen("outcome", outcomes, OUTCOMES),
            verdicts=chosen("verdict", verdicts, VERDICTS),
            needs=chosen("expertise", needs, get_args(Expertise)),
            since=since,
            until=until,
            **others,
        )

    def as_sql(self) -> tuple[str, list[Any]]:
        """A condition on the catalog's view, and its parameters."""
        listed = "(SELECT value FROM json_each(?))"
        lists = {
            f"task IN {listed}": self.tasks,
            f"source IN {listed}": self.sources,
            f"rig IN {listed}": self.rigs,
            f"operator IN {listed}": self.operators,
            f"id IN {listed}": self.ids,
            f"CASE WHEN held THEN 'held' ELSE outcome END IN {listed}": self.outcomes,
            f"coalesce(verdict_of(gate, decision), 'unchecked') IN {listed}": self.verdicts,
            "needs_any(?, outcome, held, decision, gate, checks, causes, explained)": self.needs,
        }
        allowed = None if self.consenting is None else json.dumps(["", *self.consenting])
        singles = {
            f"operator IN {listed}": allowed,
            "day >= ?": self.since,
            "day <= ?": self.until,
            "instr(search, ?)": searchable(self.text) or None,
            "(held OR gate IS 'fail' OR causes != '[]') = ?": self.urgent,
            "golden = ?": self.golden,
            "(decision IS NOT NULL) = ?": self.reviewed,
        }
        terms: list[tuple[str, list[Any]]] = [
            *((sql, [value]) for sql, value in singles.items() if value is not None),
            *((sql, [json.dumps(sorted(values))]) for sql, values in lists.items() if values),
        ]
        has = f"EXISTS (SELECT 1 FROM json_each(conditions) WHERE key = ? AND value IN {listed})"
        for key, values in self.conditions.items():
            terms.append((has, [key, json.dumps([values] if isinstance(values, str) else values)]))
        parameters = [value for _, values in terms for value in values]
        return " AND ".join(sql for sql, _ in terms) or "1", parameters


def searchable(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split())).casefold()


def _day(what: str, text: str | None) -> str | None:
    try:
        return date.fromisoformat(text.strip()).isoformat() if text else None
    except ValueError:
        raise TeleopError(f"{what} should be a day like 2027-01-31, not {text!r}") from None
