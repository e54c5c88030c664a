"""Verdicts that lapse because another episode changed, as a copy's does with its original."""

from collections import Counter

from teleop_recorder.campaign.catalog import Catalog, Filter
from teleop_recorder.quality.judging import Judge
from teleop_recorder.quality.peers import Relations, neighbours
from teleop_recorder.quality.store import Store


def surroundings(catalog: Catalog, episode_id: str) -> str:
    """Changes with the episodes that this one is compared with."""
    if (entry := catalog.entry(episode_id)) is None:
        return ""
    count = catalog.campaign.protocol.quality.peers
    return Relations(neighbours(catalog, [entry], count), count).digest(entry)


def membership(catalog: Catalog) -> object:
    """Changes when an episode comes or goes, or is rejected, discarded or taken back."""
    failing = catalog.entries(Filter(reviewed=True, verdicts=["fail"]))
    rejected = {each.id for each in failing if each.decision == "reject"}
    return catalog.count(), rejected, catalog.ids(Filter(outcomes=["discarded"]))


def lapsed_copies(catalog: Catalog) -> list[str]:
    """The possible copies whose verdict in the catalog may no longer be the gate's."""
    entries = catalog.entries()
    together = Counter(each.began_ns for each in entries)
    judged = (each for each in entries if each.gate and not each.problem)
    copies = [e for e in judged if together[e.began_ns] > 1 or "integrity.copy" in e.checks]
    if not copies:
        return []
    with Store(catalog.campaign.root) as store:
        return [each.id for each in Judge(catalog.campaign, store, entries).unjudged(copies)]
