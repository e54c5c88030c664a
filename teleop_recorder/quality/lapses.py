"""Verdicts that lapse because another episode changed, as a copy's does with its original."""

from teleop_recorder.campaign.catalog import Catalog, Filter
from teleop_recorder.campaign.consent import consenting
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
    if not (ids := catalog.possible_copies()):
        return []
    copies = catalog.entries(Filter(ids=ids, consenting=consenting(catalog.campaign)))
    with Store(catalog.campaign.root) as store:
        judge = Judge(catalog.campaign, store, catalog.entries())
        return [each.id for each in judge.unjudged(copies)]
