"""What an export is asked for."""

from dataclasses import dataclass, replace

from segment_marker.errors import TeleopError
from teleop_recorder.export import formats

DEFAULT_CACHE_GB = 20.0


@dataclass(frozen=True)
class Options:
    """All that decides a dataset's content. release.json records it."""

    format: str = "lerobot"
    video: str | None = None
    """None takes the format's default."""
    recipe: str = "imitation"
    split: str = "train"
    causal: bool = False
    trim_idle: bool = False
    depth_images: bool = False
    gate: bool = True
    top: int | None = None
    """How many episodes `golden` takes of each task."""
    tasks: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    """Each is `key=value`."""
    sources: tuple[str, ...] = ()
    rigs: tuple[str, ...] = ()
    since: str | None = None
    until: str | None = None


def checked(options: Options, *, for_writing: bool = True) -> Options:
    """With each choice in its own spelling and, for writing, the format's default filled in."""
    # `teleop --help` loads this module, and must stay quick.
    from teleop_recorder.config.protocol import choose
    from teleop_recorder.export.recipes import RECIPES

    name, video = choose("format", options.format, formats.NAMES), options.video
    recipe = choose("recipe", options.recipe, RECIPES)
    if options.depth_images and name != "lerobot":
        raise TeleopError(f"--depth-images is for the lerobot format, not {name}")
    if options.top is not None and recipe != "golden":
        raise TeleopError(f"--top is for the golden recipe, not {recipe}")
    if options.top is not None and options.top < 1:
        raise TeleopError(f"--top should be 1 or more, not {options.top}")
    if video or for_writing:
        colour = formats.format_named(name).colour
        video = choose(f"{name} video", video or next(iter(colour)), colour)
    split = choose("split", options.split, ("train", "eval"))
    return replace(options, format=name, video=video, recipe=recipe, split=split)
