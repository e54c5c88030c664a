"""The table of families.

A family is a module of this package with `inspect(subject) -> Iterable[Finding]`. It may also have
`compare(report, peers, limits) -> Iterable[Finding]`, which reads no bag: `peers` are the reports
of other episodes of the same task and rig, in id order, before any comparison.
"""

from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from teleop_recorder.config.checks import CHECKS


class Family(NamedTuple):
    name: str
    path: str = ""
    """Its module in this package, if that is not its name."""
    also: tuple[str, ...] = ()
    """Checks of other families that it makes."""
    clipped: bool = False
    """Its findings are dropped where they lie wholly outside the time that is judged."""

    @property
    def module(self) -> ModuleType:
        return import_module(f"{__package__}.{self.path or self.name}")

    @property
    def checks(self) -> list[str]:
        return [*self.also, *(each for each in CHECKS if each.startswith(f"{self.name}."))]


FAMILIES = (
    Family("integrity"),
    Family("timing", "timing.family"),
    Family("images", "images.family", also=("calibration.camera_moved",), clipped=True),
    Family("motion", "motion.family", also=("labels.contradicted",), clipped=True),
    Family("calibration"),
    Family("labels"),
    Family("latency"),
    Family("coverage"),
)
