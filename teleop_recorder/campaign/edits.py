"""What a reviewer can say about an episode, and the line of annotations.jsonl that holds it."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from segment_marker.errors import TeleopError, suggest
from segment_marker.marks import EpisodeId, Mark, Nanoseconds, Outcome
from segment_marker.settings import AnyCase, Text, clean_text
from segment_marker.wire import Message

Note = Annotated[str, AfterValidator(lambda text: clean_text(text) if text.strip() else "")]
"""Empty clears what was written before."""
Key = Annotated[str, Field(max_length=64)]
"""A segment's or a failure's `key`."""
Criterion = Literal["smoother", "safer", "better"]


class _Edit(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    ABOUT: ClassVar[tuple[str, ...]] = ()
    """The fields that say which thing of its kind it changes."""

    @property
    def subjects(self) -> set[tuple[object, ...]]:
        """Two edits with a subject in common would overwrite each other."""
        return {(type(self), *(getattr(self, name) for name in self.ABOUT))}

    def conflicts_with(self, other: "_Edit") -> bool:
        # An outcome adds, ends or removes failures, so it rests on all of them.
        kinds = {type(self), type(other)}
        if SetOutcome in kinds and kinds & {SetFailure, RemoveFailure, Cause}:
            return True
        return bool(self.subjects & other.subjects)


class Boundary(_Edit):
    """Move the start of a segment other than the first."""

    ABOUT = ("segment",)
    kind: Literal["boundary"] = "boundary"
    segment: Key
    at_ns: Nanoseconds


class Split(_Edit):
    """Begin a new segment. Its key is the annotation's id."""

    kind: Literal["split"] = "split"
    at_ns: Nanoseconds
    name: Text
    instruction: Text


class Merge(_Edit):
    """Join a segment to the one before it, whose language stays."""

    kind: Literal["merge"] = "merge"
    segment: Key

    @property
    def subjects(self) -> set[tuple[object, ...]]:
        kinds = Boundary, Language, Rationale, Grasp
        return {(Split,), *((kind, self.segment) for kind in kinds)}


class Language(_Edit):
    """Correct a segment's language or, with no segment, the episode's."""

    ABOUT = ("segment",)
    kind: Literal["language"] = "language"
    segment: Key | None = None
    instruction: Text
    name: Text | None = None


class SetOutcome(_Edit):
    """Correct the outcome, which also ends a hold for review."""

    kind: Literal["outcome"] = "outcome"
    outcome: Annotated[Outcome, AnyCase]


class SetFailure(_Edit):
    """Add a failure, whose key is the annotation's id, or give `failure` new times."""

    ABOUT = ("failure",)
    kind: Literal["failure"] = "failure"
    failure: Key | None = None
    at_ns: Nanoseconds
    recovered_ns: Nanoseconds | None = None
    cause: Text | None = None

    @property
    def subjects(self) -> set[tuple[object, ...]]:
        if self.failure is None:
            return {(SetFailure, None, self.at_ns)}
        return super().subjects | ({(Cause, self.failure)} if self.cause else set())


class RemoveFailure(_Edit):
    kind: Literal["remove_failure"] = "remove_failure"
    failure: Key

    @property
    def subjects(self) -> set[tuple[object, ...]]:
        return {(SetFailure, self.failure), (Cause, self.failure)}


class Cause(_Edit):
    ABOUT = ("failure",)
    kind: Literal["cause"] = "cause"
    failure: Key
    cause: Text


class Trim(_Edit):
    """Keep only this time. It replaces an earlier trim; an absent end is the episode's own."""

    kind: Literal["trim"] = "trim"
    start_ns: Nanoseconds | None = None
    end_ns: Nanoseconds | None = None


class Rationale(_Edit):
    """Why a phase was done as it was."""

    ABOUT = ("segment",)
    kind: Literal["rationale"] = "rationale"
    segment: Key
    text: Note


class Reason(_Edit):
    """Why the attempt worked or failed."""

    kind: Literal["reason"] = "reason"
    text: Note


class Counterfactual(_Edit):
    """What would have changed the outcome."""

    kind: Literal["counterfactual"] = "counterfactual"
    text: Note


class Grasp(_Edit):
    """The type of grasp, in a segment or in the whole episode."""

    ABOUT = ("segment",)
    kind: Literal["grasp"] = "grasp"
    segment: Key | None = None
    text: Note


class Golden(_Edit):
    kind: Literal["golden"] = "golden"
    golden: bool = True


class Prefer(_Edit):
    """This episode against another. Each author has a say of their own."""

    kind: Literal["preference"] = "preference"
    other: EpisodeId
    criterion: Annotated[Criterion, AnyCase]
    winner: Annotated[Literal["this", "other", "tie"], AnyCase]

    @property
    def subjects(self) -> set[tuple[object, ...]]:
        return set()


class Decision(_Edit):
    """`accept` leaves the gate's verdict, `reject` fails the episode, `override` lets it by."""

    kind: Literal["decision"] = "decision"
    decision: Annotated[Literal["accept", "reject", "override"], AnyCase]
    text: Note = ""

    @model_validator(mode="after")
    def _explained(self) -> "Decision":
        if self.decision == "override" and not self.text:
            raise ValueError("say why the gate is overridden")
        return self


class Undo(_Edit):
    """The annotation whose id is `target` no longer counts."""

    kind: Literal["undo"] = "undo"
    target: Key


Edit = (
    Boundary
    | Split
    | Merge
    | Language
    | SetOutcome
    | SetFailure
    | RemoveFailure
    | Cause
    | Trim
    | Rationale
    | Reason
    | Counterfactual
    | Grasp
    | Golden
    | Prefer
    | Decision
    | Undo
)
KINDS: dict[str, type[Edit]] = {each.model_fields["kind"].default: each for each in get_args(Edit)}


class Annotation(Message):
    """One line of annotations.jsonl: a mark that came after the bag closed, or an edit."""

    TOPIC = "annotations.jsonl"

    id: str = ""
    author: str
    at_ns: Nanoseconds = Field(description="When it was written, on the system clock.")
    mark: Mark | None = None
    edit: Annotated[Edit, Field(discriminator="kind")] | None = None


def parse_edit(fields: Mapping[str, Any]) -> Edit:
    """Unlike a stored line, it may hold no unknown field, which would be a typo."""
    kind = str(fields.get("kind"))
    if kind not in KINDS:
        raise TeleopError(f"unknown annotation {kind[:80]!r}; {suggest(kind, KINDS)}")
    known = KINDS[kind].model_fields
    for name in fields.keys() - known.keys():
        raise TeleopError(f"{kind} has no {name[:80]!r}; {suggest(name, known)}")
    try:
        return KINDS[kind].model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        text = first["msg"].removeprefix("Value error, ")
        raise TeleopError(": ".join([kind, *map(str, first["loc"]), text])) from None


def standing_edits(annotations: Iterable[Annotation]) -> list[Annotation]:
    """The edits that count, in order. A line that was copied twice counts once."""
    edits = {each.id: each for each in annotations if each.edit}
    undone = {each.edit.target for each in edits.values() if isinstance(each.edit, Undo)}
    return [e for e in edits.values() if e.id not in undone and not isinstance(e.edit, Undo)]
