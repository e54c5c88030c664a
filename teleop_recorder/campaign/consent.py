"""Who has agreed to be recorded, and who is credentialed for which task."""

import re
import shlex
import time
import unicodedata
from collections.abc import Collection
from typing import Literal

from pydantic import Field

from segment_marker.errors import TeleopError, suggest
from segment_marker.wire import Message
from teleop_recorder.campaign import journal
from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.config.protocol import choose

FILE_NAME = "consent.jsonl"
Action = Literal["grant", "withdraw", "credential", "revoke", "erase"]


class Consent(Message):
    """One line of consent.jsonl."""

    TOPIC = FILE_NAME

    operator: str
    action: Action
    at_ns: int
    task: str | None = Field(default=None, description="For `credential` and `revoke`.")


def operator_id(text: str) -> str:
    text = unicodedata.normalize("NFC", text.strip())
    if not re.fullmatch(r"\w[\w.-]{0,63}", text):
        raise TeleopError(
            f"{text!r} is not an operator id: use a pseudonym of up to 64 letters, digits, "
            "'_', '.' and '-'"
        )
    return text


def consents(campaign: Campaign) -> dict[str, bool]:
    """Whether each operator that the campaign knows consents now."""
    return {e.operator: e.action == "grant" for e in _history(campaign) if e.task is None}


def consenting(campaign: Campaign) -> list[str]:
    return [operator for operator, agrees in consents(campaign).items() if agrees]


def withdrawn(campaign: Campaign) -> list[str]:
    return [operator for operator, agrees in consents(campaign).items() if not agrees]


def credentials(campaign: Campaign) -> dict[str, set[str]]:
    """The tasks that each consenting operator is credentialed for."""
    found: dict[str, set[str]] = {}
    for each in _history(campaign):
        tasks = found.setdefault(each.operator, set())
        if each.task is not None:
            (tasks.add if each.action == "credential" else tasks.discard)(each.task)
        elif each.action != "grant":
            tasks.clear()
    return found


def set_credential(campaign: Campaign, operator: str, task: str, *, holds: bool = True) -> str:
    """Gives the task in the campaign's spelling."""
    operator = require(campaign, operator)
    held = credentials(campaign)[operator]
    task = choose("task", task, campaign.protocol.tasks if holds else sorted(held))
    record(campaign, operator, "credential" if holds else "revoke", task)
    return task


def grant(campaign: Campaign, operator: str) -> None:
    record(campaign, operator_id(operator), "grant")


def known(campaign: Campaign, operator: str, recorded: Collection[str] = ()) -> str:
    """Accepting a misspelt id would leave the real operator's data in use.

    `recorded` are those with episodes here, who may have consented only on another robot.
    """
    if (operator := operator_id(operator)) not in (ids := [*consents(campaign), *recorded]):
        raise TeleopError(f"operator {operator!r} never gave consent; {suggest(operator, ids)}")
    return operator


def withdraw(campaign: Campaign, operator: str, recorded: Collection[str] = ()) -> str:
    record(campaign, operator := known(campaign, operator, recorded), "withdraw")
    return operator


def require(campaign: Campaign, operator: str) -> str:
    """The operator's id, if they consent."""
    operator = operator_id(operator)
    if not (given := (ids := consents(campaign)).get(operator)):
        reason = "has not given consent" if given is None else "has withdrawn consent"
        # A second id for one person would be missed when they withdraw.
        for alike in (n for n in ids if given is None and n.casefold() == operator.casefold()):
            raise TeleopError(f"operator {operator} {reason}; did you mean {alike!r}?")
        command = shlex.join(["teleop", "consent", "grant", str(campaign.root), operator])
        raise TeleopError(f"operator {operator} {reason}. Once they agree, run: {command}")
    return operator


def record(campaign: Campaign, operator: str, action: Action, task: str | None = None) -> None:
    # It must come last, even if this clock is behind the one that wrote an earlier line.
    own = (each.at_ns + 1 for each in _history(campaign) if each.operator == operator)
    entry = Consent(operator=operator, action=action, at_ns=max([time.time_ns(), *own]), task=task)
    journal.append(campaign.root / FILE_NAME, [entry])


def _history(campaign: Campaign) -> list[Consent]:
    """Files from several robots may be joined in any order, so what was withdrawn or revoked is
    given again only by a line that is later both in the file and by the clock."""
    lines = journal.read(campaign.root / FILE_NAME, Consent)
    latest_ns: dict[tuple[str, str | None], int] = {}
    history = []
    # A line that comes again, as another robot's file is appended anew, keeps its first place.
    for each in {(e.operator, e.action, e.task, e.at_ns): e for e in lines}.values():
        about = each.operator, each.task
        if each.action in ("withdraw", "erase", "revoke"):
            latest_ns[about] = max(each.at_ns, latest_ns.get(about, 0))
        elif each.at_ns <= max(latest_ns.get(about, -1), latest_ns.get((each.operator, None), -1)):
            continue
        history.append(each)
    return history
