"""The console's token is kept, so that a tablet stays signed in when the node starts again."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from segment_marker.errors import TeleopError
from teleop_recorder.web.security import TOKEN_VARIABLE, Access


def with_kept_token(access: Access) -> Access:
    """Where the file cannot be kept private, the token lasts only as long as the process."""
    if not access.token or os.environ.get(TOKEN_VARIABLE):
        return access
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    path = state / "teleop_recorder" / "console_token"
    with suppress(OSError, UnicodeError, TeleopError):
        details = path.stat()
        if details.st_uid == os.getuid() and not details.st_mode & 0o077 and details.st_size:
            return replace(access, token=path.read_text().strip())
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(f"{access.token}\n")
    return access
