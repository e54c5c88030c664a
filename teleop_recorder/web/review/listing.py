"""Lists of episodes: a page of one, and what comes before and after an episode in it."""

import math
import time
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import BaseModel, Field

from teleop_recorder.campaign import routing
from teleop_recorder.campaign.catalog import Catalog, Entry, Filter
from teleop_recorder.campaign.consent import consenting, operator_id
from teleop_recorder.web.review.desk import Desk
from teleop_recorder.web.review.episodes import Episodes
from teleop_recorder.web.review.presence import Presence

_KEPT = 8
_REST = 50
"""A list is put in order again only after this many times as long as that took."""
_NEAR = 200
_SHOWN = ("id", "problem", "task", "instruction", "operator", "duration_s", "golden")


class Selection(BaseModel):
    """A list, as the page's address names it."""

    queue: str | None = None
    """The reviewer whose queue it is."""
    task: list[str] = []
    condition: list[str] = []
    source: list[str] = []
    rig: list[str] = []
    operator: list[str] = []
    outcome: list[str] = []
    verdict: list[str] = []
    needs: list[str] = []
    since: str | None = None
    until: str | None = None
    text: str = Field(default="", max_length=500)
    golden: bool | None = None
    reviewed: bool | None = None
    order: Literal["newest", "oldest"] = "newest"


class Page(Selection):
    offset: int = Field(default=0, ge=0, le=10**9)
    limit: int = Field(default=50, ge=1, le=200)


class Whereabouts(Selection):
    leaving: bool = False
    """The reviewer is about to go on, and their decision may have taken this one off the list."""


@dataclass(frozen=True)
class _Order:
    ids: list[str]
    edition: object
    made_s: float
    cost_s: float

    def is_older_than(self, seconds: float | None) -> bool:
        allowed_s = self.cost_s * _REST if seconds is None else seconds
        return time.monotonic() - self.made_s >= allowed_s


class Listing:
    """Its methods run at the desk."""

    def __init__(self, episodes: Episodes, desk: Desk, presence: Presence) -> None:
        self._episodes, self._desk, self._presence = episodes, desk, presence
        self._orders: dict[str, _Order] = {}
        self._known: dict[str, list[str]] = {}

    def choices(self, catalog: Catalog) -> dict[str, list[str]]:
        """As `Catalog.known`, with what campaign.yaml adds and only operators who consent."""
        protocol, agreed = catalog.campaign.protocol, consenting(catalog.campaign)
        self._known = known = catalog.known()
        planned = {f"{key}=": values for key, values in protocol.conditions.items()}
        planned |= {"task": (*protocol.tasks,), "condition": (*protocol.conditions,)}
        merged = {key: [*planned.get(key, ()), *known.get(key, ())] for key in planned | known}
        merged["operator"] = [each for each in merged["operator"] if each in agreed]
        return {key: list(dict.fromkeys(values)) for key, values in merged.items()}

    def page(self, catalog: Catalog, asked: Page) -> dict[str, Any]:
        where = self._filter(catalog, asked)
        if asked.queue is None:
            total = catalog.count(where)
            entries = catalog.entries(where, asked.limit, asked.offset, asked.order == "newest")
        else:
            ids = self._order(catalog, asked, where)
            total, ids = len(ids), ids[asked.offset : asked.offset + asked.limit]
            entries = self._among(catalog, asked, where, ids)
        taken = self._presence.others(asked.queue) if asked.queue else {}
        rows = [self._row(each) | {"open_by": taken.get(each.id, [])} for each in entries]
        return {"total": total, "entries": rows}

    def place(self, catalog: Catalog, asked: Whereabouts, episode_id: str) -> dict[str, Any]:
        """For an episode that is not in the list, the next is the list's first."""
        where = self._filter(catalog, asked)
        ids = self._order(catalog, asked, where, math.inf if asked.leaving else None)
        if episode_id not in ids:
            ids = self._order(catalog, asked, where, stale_s=0)
        at = ids.index(episode_id) if episode_id in ids else -1

        def first_of(near: list[str]) -> str | None:
            # The order may be a little old, and another reviewer may have done these since.
            entries = self._among(catalog, asked, where, near)
            return next((e.id for e in entries if not self._row(e)["problem"]), None)

        after = ids[at + 1 : at + 1 + _NEAR]
        if asked.queue is not None:
            taken = self._presence.others(asked.queue)
            after = [each for each in after + ids[: min(max(at, 0), _NEAR)] if each not in taken]
        return {
            "number": at + 1 or None,
            "total": len(ids),
            "previous": first_of(ids[max(at - _NEAR, 0) : max(at, 0)][::-1]),
            "next": first_of(after),
        }

    def _filter(self, catalog: Catalog, asked: Selection) -> Filter:
        named = asked.task or asked.condition or asked.rig
        return Filter.parse(
            catalog.campaign.protocol,
            tasks=asked.task,
            conditions=asked.condition,
            sources=asked.source,
            rigs=asked.rig,
            outcomes=asked.outcome,
            verdicts=asked.verdict,
            known=(self._known or catalog.known()) if named else None,
            operators=asked.operator,
            consenting=consenting(catalog.campaign),
            **asked.model_dump(include={"needs", "since", "until", "text", "golden", "reviewed"}),
        )

    def _ids(self, catalog: Catalog, asked: Selection, where: Filter) -> list[str]:
        if asked.queue is None:
            return sorted(catalog.ids(where), reverse=asked.order == "newest")
        return routing.queue(catalog, catalog.campaign, operator_id(asked.queue), where)

    def _order(
        self, catalog: Catalog, asked: Selection, where: Filter, stale_s: float | None = None
    ) -> list[str]:
        key, edition = repr((asked.queue, asked.order, where)), self._desk.edition
        order = self._orders.pop(key, None)
        if not order or (order.edition != edition and order.is_older_than(stale_s)):
            began_s = time.thread_time()
            ids = self._ids(catalog, asked, where)
            order = _Order(ids, edition, time.monotonic(), time.thread_time() - began_s)
        self._orders = dict([*self._orders.items(), (key, order)][-_KEPT:])
        return order.ids

    def _among(
        self, catalog: Catalog, asked: Selection, where: Filter, ids: list[str]
    ) -> list[Entry]:
        """Those of `ids` that the list holds now, in the order given."""
        held = self._ids(catalog, asked, replace(where, ids=ids)) if ids else []
        found = catalog.entries(Filter(ids=held)) if held else []
        by_id = {each.id: each for each in found}
        return [by_id[name] for name in ids if name in by_id]

    def _row(self, entry: Entry) -> dict[str, Any]:
        if self._episodes.bag_of(entry.id) is None:
            entry = Entry(entry.id, "", "", "it has no bag inside the campaign")
        return {
            **{name: getattr(entry, name) for name in _SHOWN},
            "conditions": dict(entry.conditions),
            "began_ms": entry.began_ns // 10**6,
            "outcome": "held" if entry.held else entry.outcome,
            "verdict": entry.verdict,
            "checks": entry.checks,
            "causes": entry.causes,
            "decision": entry.decision,
            "needs": routing.needs(entry),
        }
