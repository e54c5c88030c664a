"""The trial episode: learn after one episode, not after a day, that a field is missing.

Importing this is quick, and so is `standing`. Only `preflight` loads the export.
"""

from teleop_recorder.export.preflight.due import Standing, standing, start_again
from teleop_recorder.export.preflight.trial import Trial, preflight

__all__ = ["Standing", "Trial", "preflight", "standing", "start_again"]
