"""The `inputs` section of a rig file."""

from typing import Annotated, Literal

from segment_marker.settings import AnyCase, Settings, Topic


class Input(Settings):
    type: Annotated[Literal["joy"], AnyCase]
    topic: Topic = "/joy"
    bindings: dict[int, str]

    @property
    def topics(self) -> tuple[str, ...]:
        """What it listens to; these are recorded too."""
        return (self.topic,)

    @property
    def causes(self) -> set[str]:
        """The NAME of each `cause:NAME` that is bound."""
        actions = (action.partition(":") for action in self.bindings.values())
        return {name for action, _, name in actions if action == "cause"}
