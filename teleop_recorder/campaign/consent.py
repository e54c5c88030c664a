"""Who has agreed to be recorded. The last entry for an operator counts."""

import re
import shlex
import time
import unicodedata
from typing import Literal

from segment_marker.errors import TeleopError, suggest
from segment_marker.wire import Message
from teleop_recorder.campaign import journal
from teleop_recorder.campaign.campaign import Campaign

FILE_NAME = "consent.jsonl"


class Consent(Message):
    """One line of consent.jsonl."""

    TOPIC = FILE_NAME

    operator: str
    action: Literal["grant", "withdraw"]
    at_ns: int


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
    entries = journal.read(campaign.root / FILE_NAME, Consent)
    return {entry.operator: entry.action == "grant" for entry in entries}


def grant(campaign: Campaign, operator: str) -> None:
    _record(campaign, operator_id(operator), "grant")


def withdraw(campaign: Campaign, operator: str) -> None:
    operator, known = operator_id(operator), consents(campaign)
    # Accepting a misspelt id would leave the real operator's data in use.
    if operator not in known:
        raise TeleopError(f"operator {operator!r} never gave consent; {suggest(operator, known)}")
    _record(campaign, operator, "withdraw")


def require(campaign: Campaign, operator: str) -> str:
    """The operator's id, if they consent."""
    operator = operator_id(operator)
    if not (given := consents(campaign).get(operator)):
        reason = "has not given consent" if given is None else "has withdrawn consent"
        command = shlex.join(["teleop", "consent", "grant", str(campaign.root), operator])
        raise TeleopError(f"operator {operator} {reason}. Once they agree, run: {command}")
    return operator


def _record(campaign: Campaign, operator: str, action: Literal["grant", "withdraw"]) -> None:
    entry = Consent(operator=operator, action=action, at_ns=time.time_ns())
    journal.append(campaign.root / FILE_NAME, [entry])
