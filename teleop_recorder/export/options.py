"""What an export is asked for."""

from dataclasses import dataclass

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
