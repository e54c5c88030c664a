"""What a trial finds, sorted into what stops recording and what does not."""

from collections.abc import Sequence


class Findings:
    def __init__(self, required: Sequence[str]) -> None:
        self.required = required
        self.problems: list[str] = []
        self.warnings: list[str] = []

    def requires(self, kind: str, name: str = "") -> bool:
        return kind in self.required or f"{kind}.{name}" in self.required

    def named(self, kind: str) -> list[str]:
        """The cameras, arms or sensors for which `kind` is required by name."""
        return [each.partition(".")[2] for each in self.required if each.startswith(f"{kind}.")]

    def add(self, field: str, text: str, *, blocks: bool = True) -> None:
        (self.problems if blocks else self.warnings).append(f"{field}: {text}")

    def extra(self, kind: str, name: str, text: str) -> None:
        """About a field that blocks only if the campaign requires it."""
        blocks = self.requires(kind, name)
        why = " campaign.yaml requires it." if blocks else ""
        self.add(f"{kind}.{name}" if name else kind, text + why, blocks=blocks)
