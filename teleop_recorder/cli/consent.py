"""`teleop consent`."""

import shlex
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from segment_marker.errors import TeleopError, printable
from teleop_recorder.cli.options import CampaignFolder
from teleop_recorder.export.left_out import count

if TYPE_CHECKING:
    from teleop_recorder.campaign.campaign import Campaign

Operator = Annotated[str, Argument(help="The operator's id: a pseudonym, not a name.")]

consent_app = Typer(help="Note who agrees to be recorded, and for what.", no_args_is_help=True)


@consent_app.command()
def grant(campaign: CampaignFolder, operator: Operator) -> None:
    """Note that an operator agrees to be recorded in this campaign."""
    from teleop_recorder.campaign import consent
    from teleop_recorder.campaign.campaign import Campaign

    consent.grant(Campaign(campaign), operator)
    print(f"Operator {operator} may be recorded.")


@consent_app.command()
def credential(
    campaign: CampaignFolder,
    operator: Operator,
    task: Annotated[str, Argument(help="A task in campaign.yaml.")],
    revoke: Annotated[bool, Option("--revoke", help="Take the credential away.")] = False,
) -> None:
    """Note that an operator is skilled at a task. The golden recipe takes only those."""
    from teleop_recorder.campaign import consent
    from teleop_recorder.campaign.campaign import Campaign

    task = consent.set_credential(Campaign(campaign), operator, task, holds=not revoke)
    print(f"Operator {operator} is {'no longer ' * revoke}credentialed for {task}.")


@consent_app.command("list")
def list_operators(campaign: CampaignFolder) -> None:
    """Show each operator's consent and credentials."""
    from teleop_recorder.campaign import consent
    from teleop_recorder.campaign.campaign import Campaign

    found = Campaign(campaign)
    tasks = consent.credentials(found)
    for operator, agrees in sorted(consent.consents(found).items()):
        held = f", credentialed for {', '.join(sorted(tasks[operator]))}" * bool(tasks[operator])
        print(printable(f"{operator}: {'consents' if agrees else 'withdrawn'}{held}"))


@consent_app.command()
def withdraw(campaign: CampaignFolder, operator: Operator) -> None:
    """Keep an operator out of every later export. Their episodes stay on the disk."""
    from teleop_recorder.campaign import consent
    from teleop_recorder.campaign.campaign import Campaign

    found, recorded = Campaign(campaign), []
    if consent.operator_id(operator) not in consent.consents(found):
        from teleop_recorder.campaign.catalog import Catalog

        with Catalog(found) as catalog:
            catalog.refresh()
            recorded = catalog.known()["operator"]
    operator = consent.withdraw(found, operator, recorded)
    print(f"Operator {operator} has withdrawn, and no later export will hold their episodes.")
    _print_releases(found, operator)
    print(f"To delete them: {shlex.join(['teleop', 'consent', 'erase', str(campaign), operator])}")


@consent_app.command()
def erase(
    campaign: CampaignFolder,
    operator: Operator,
    yes: Annotated[bool, Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Withdraw an operator, and delete their episodes and all that is cached of them."""
    from teleop_recorder.campaign import consent, erase
    from teleop_recorder.campaign.campaign import Campaign
    from teleop_recorder.export import cache, staging
    from teleop_recorder.quality import memory, store

    found = Campaign(campaign)
    operator = consent.operator_id(operator)
    held = erase.holdings(found, operator)
    if not held.ids:  # episodes from another robot may be of an operator who is unknown here
        consent.known(found, operator)
    if not yes:
        _confirm(operator, len(held.ids))
    caches = cache.FOLDER, cache.MOTIONS_FILE, memory.FOLDER, store.FILE
    held = erase.erase(found, operator, caches)
    print(f"Deleted {count(len(held.ids), 'episode')} of operator {operator}.")
    for folder in staging.remove_abandoned(found.root):
        print(printable(f"Could not delete {folder}, which a killed export left."))
    for name in held.unknown:
        print(printable(f"Kept {name}, which does not say whose it is."))
    _print_releases(found, operator)


def _confirm(operator: str, episodes: int) -> None:
    question = f"This deletes {count(episodes, 'episode')} for good. To go on, type {operator}: "
    print(question, end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip() != operator:
        raise TeleopError("nothing was deleted; type the operator's id, or give --yes")


def _print_releases(campaign: "Campaign", operator: str) -> None:
    from teleop_recorder.campaign.releases import past_releases

    notes = {(n.id, n.path): n for n in past_releases(campaign) if operator in n.operators}
    print("These releases hold their data:" if notes else "No release holds their data.")
    for each in notes.values():
        own = each.operators[operator]
        holds = count(own, "episode") if own else "their reviews, or a pair with their episode"
        print(printable(f"  {each.id}  {each.path}  ({holds})"))
