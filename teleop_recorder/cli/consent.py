"""`teleop consent`."""

from typing import Annotated

from typer import Argument, Typer

from teleop_recorder.cli.options import CampaignFolder

Operator = Annotated[str, Argument(help="The operator's id: a pseudonym, not a name.")]

consent_app = Typer(help="Note who agrees to be recorded.", no_args_is_help=True)


@consent_app.command()
def grant(campaign: CampaignFolder, operator: Operator) -> None:
    """Note that an operator agrees to be recorded in this campaign."""
    from teleop_recorder.campaign import consent
    from teleop_recorder.campaign.campaign import Campaign

    consent.grant(Campaign(campaign), operator)
    print(f"Operator {operator} may be recorded.")


@consent_app.command()
def withdraw(campaign: CampaignFolder, operator: Operator) -> None:
    """Note that an operator no longer agrees. Their episodes stay on the disk."""
    from teleop_recorder.campaign import consent
    from teleop_recorder.campaign.campaign import Campaign

    consent.withdraw(Campaign(campaign), operator)
    print(f"Operator {operator} has withdrawn.")
