"""Which episodes go into an export, and why each of the others does not. It reads the catalog."""

import gc
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from segment_marker.errors import TeleopError
from teleop_recorder.campaign import consent
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.campaign.catalog import Catalog, Entry, Filter
from teleop_recorder.campaign.split_record import read_splits
from teleop_recorder.campaign.splits import Splits
from teleop_recorder.export import golden, pretrain
from teleop_recorder.export.left_out import LeftOut, count
from teleop_recorder.export.options import Options
from teleop_recorder.export.preferences import Pair, read_pairs
from teleop_recorder.export.recipes import RECIPES
from teleop_recorder.export.verdicts import Gate
from teleop_recorder.workers.pool import Pool
from teleop_recorder.workers.progress import Progress

_Objection = tuple[str, str] | None
"""The reason and its kind."""


@dataclass
class Selection:
    options: Options
    """With the filters in the campaign's spelling."""
    taken: list[Entry]
    left_out: list[LeftOut] = field(default_factory=list)
    consented: list[Entry] = field(default_factory=list)
    """Every readable episode of an operator who consents. These have splits."""
    partners: list[Entry] = field(default_factory=list)
    """Those of them that a preference may name."""
    withdrawn: frozenset[str] = frozenset()
    ranks: dict[str, int] = field(default_factory=dict)
    pairs: list[Pair] | None = None
    """Among `partners`, if the recipe needed them."""
    notices: list[str] = field(default_factory=list)

    def drop(self, objection: Callable[[Entry], _Objection]) -> None:
        kept = []
        for each in self.taken:
            if found := objection(each):
                self.left_out.append(LeftOut(each.id, *found))
            else:
                kept.append(each)
        self.taken = kept


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Searching 40,000 entries for cycles, over and over, would take a third of the time."""
    before = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)


@_seldom_collecting()
def select(campaign: Campaign, options: Options, pool: Pool, progress: Progress) -> Selection:
    """Writes only to caches. The cheap reasons come first, to spare the gate its work."""
    with Catalog(campaign) as catalog:
        catalog.refresh(pool, progress=progress)
        if not (entries := catalog.entries()):
            raise TeleopError(f"{campaign.root} has no episodes")
        where, options = _filter(campaign, catalog, options)
        chosen = Selection(options, entries, withdrawn=frozenset(consent.withdrawn(campaign)))
        chosen.drop(lambda each: (each.problem, "unreadable") if each.problem else None)
        _by_consent(campaign, chosen)
        splits = read_splits(campaign, chosen.consented)
        chosen.partners = [
            each
            for each in chosen.consented
            if splits.of[each.id] == options.split
            and each.outcome != "discarded"
            and each.decision != "reject"
        ]
        if where != Filter():
            ids = catalog.ids(where)
            chosen.drop(lambda e: None if e.id in ids else ("the filters leave it out", "filter"))
        _by_outcome(chosen)
        _by_split(campaign, chosen, splits)
        if options.recipe == "golden":
            _by_credential(campaign, chosen)
            chosen.drop(lambda e: None if e.finishes else ("its ending is trimmed off", "recipe"))
            by_policy = "a policy drove it, and golden ranks people's driving", "recipe"
            chosen.drop(lambda each: by_policy if each.source == "deployment" else None)
        gate = Gate(campaign, catalog, pool, progress, entries)
        _by_verdict(chosen, gate)
        if chosen.taken and options.recipe == "golden":
            _by_rank(campaign, chosen, gate)
    if chosen.taken and options.recipe == "pretrain":
        ids = pretrain.choose(chosen.taken, campaign.protocol.quotas.failure_band)
        reason = "pretrain has enough of its task, conditions and outcome"
        chosen.drop(lambda each: None if each.id in ids else (reason, "recipe"))
    chosen.left_out.sort()
    return chosen


def recipe_notices(campaign: Campaign, options: Options, taken: list[Entry]) -> list[str]:
    if options.recipe != "pretrain" or not taken:
        return []
    return [pretrain.band_notice(taken, campaign.protocol.quotas.failure_band)]


def _filter(campaign: Campaign, catalog: Catalog, options: Options) -> tuple[Filter, Options]:
    names = "tasks", "conditions", "sources", "rigs", "since", "until"
    if not (given := {name: value for name in names if (value := getattr(options, name))}):
        return Filter(), options
    where = Filter.parse(campaign.protocol, known=catalog.known(), **given)
    pairs = tuple(f"{key}={value}" for key, values in where.conditions.items() for value in values)
    spelled = {name: getattr(where, name) for name in names if name != "conditions"}
    return where, replace(options, conditions=pairs, **spelled)


def _by_consent(campaign: Campaign, chosen: Selection) -> None:
    given, objections = consent.consents(campaign), {}
    for operator in {each.operator for each in chosen.taken}:
        if operator not in given:
            command = _command(campaign, "grant", operator)
            text = f"operator {operator} has no consent on record; once they agree: {command}"
            objections[operator] = text, "consent"
        elif not given[operator]:
            objections[operator] = f"operator {operator} has withdrawn consent", "consent"
    chosen.drop(lambda each: objections.get(each.operator))
    chosen.consented = chosen.taken


def _by_outcome(chosen: Selection) -> None:
    name = chosen.options.recipe
    outcomes = RECIPES[name].outcomes

    def objection(each: Entry) -> _Objection:
        if each.outcome in outcomes:
            return None
        if each.outcome is None:
            return ("it is held for review", "held") if each.held else ("it has no outcome", "held")
        if each.outcome == "discarded":
            return "it was discarded", "outcome"
        return f"its outcome is {each.outcome}, which the {name} recipe does not take", "outcome"

    chosen.drop(objection)


def _by_split(campaign: Campaign, chosen: Selection, splits: Splits) -> None:
    objections: dict[str | None, _Objection] = {
        split: (f"it is in the {split} split", "split") for split in ("train", "eval")
    }
    objections[chosen.options.split] = None
    objections[None] = (
        "one copy of the campaign has it or its group in train, and another holds that out",
        "conflict",
    )
    chosen.drop(lambda each: objections[splits.of[each.id]])
    rule, wants_eval = campaign.protocol.eval, chosen.options.split == "eval"
    is_empty = "eval" not in splits.of.values()
    if not rule:
        chosen.notices += ["eval is empty: campaign.yaml has no `eval`"] * (is_empty and wants_eval)
    elif (is_empty or wants_eval) and (kept := splits.kept_in_train()):
        unit = "episodes" if rule.by == "episode" else f"episodes with a new {rule.by}"
        chosen.notices.append(
            f"eval is {'empty' if is_empty else 'smaller than its share'}: the "
            f"{count(kept, 'episode')} that it would hold out may already have been trained on, "
            f"as an earlier export put them or their group in train. Only new {unit} can join eval"
        )
    elif is_empty and rule.share:
        chosen.notices.append(
            f"eval is empty: no {rule.by} has yet been drawn into its share of {rule.share:g}"
        )


def _by_credential(campaign: Campaign, chosen: Selection) -> None:
    held = consent.credentials(campaign)
    objections = {
        (operator, task): (
            f"operator {operator} has no credential for {task}; to give it: "
            + _command(campaign, "credential", operator, task),
            "credential",
        )
        for operator, task in {(each.operator, each.task) for each in chosen.taken}
        if task not in held.get(operator, ())
    }
    chosen.drop(lambda each: objections.get((each.operator, each.task)))


def _by_verdict(chosen: Selection, gate: Gate) -> None:
    rejected = "a reviewer rejected it", "rejected"
    chosen.drop(lambda each: rejected if each.decision == "reject" else None)
    if not chosen.options.gate:
        # What an earlier check left in the catalog must not change the release.
        chosen.taken = [e._replace(gate=None, checks=()) if e.gate else e for e in chosen.taken]
        return
    chosen.taken, why = gate.checked(chosen.taken)
    chosen.drop(lambda each: (why[each.id], "gate") if each.id in why else None)


def _by_rank(campaign: Campaign, chosen: Selection, gate: Gate) -> None:
    chosen.pairs = read_pairs(campaign, chosen.partners, chosen.withdrawn)
    motions = gate.motions(chosen.taken)
    chosen.ranks = ranks = golden.rank(chosen.taken, motions, chosen.pairs, chosen.options.top)
    reason = "others of its task rank higher; --top takes more"
    chosen.drop(lambda each: None if each.id in ranks else (reason, "recipe"))


def _command(campaign: Campaign, verb: str, *arguments: str) -> str:
    return shlex.join(["teleop", "consent", verb, str(campaign.root), *arguments])
