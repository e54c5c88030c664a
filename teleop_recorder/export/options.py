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


def checked(options: Options) -> Options:
    """With each choice in its own spelling, and the format's default filled in."""
    from teleop_recorder.config.protocol import choose
    from teleop_recorder.export.recipes import RECIPES

    name = choose("format", options.format, formats.NAMES)
    colour = formats.format_named(name).colour
    if options.depth_images and name != "lerobot":
        raise TeleopError(f"--depth-images is for the lerobot format, not {name}")
    return replace(
        options,
        format=name,
        video=choose(f"{name} video", options.video or next(iter(colour)), colour),
        recipe=choose("recipe", options.recipe, RECIPES),
        split=choose("split", options.split, ("train", "eval")),
    )
