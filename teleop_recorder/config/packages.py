"""Find installed ROS packages without importing ROS."""

import os
from pathlib import Path


def package_prefix(package: str) -> Path | None:
    """Where the ament index says that `package` is installed."""
    for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
        if Path(prefix, "share/ament_index/resource_index/packages", package).is_file():
            return Path(prefix)
    return None
