"""Who is writing an episode. The kernel drops a lock when its process dies, however it dies."""

import fcntl
import os

from teleop_recorder.campaign.campaign import Campaign


class Lock:
    """Raises BlockingIOError if another holds it, unless told to wait."""

    def __init__(self, campaign: Campaign, name: str, *, wait: bool = False) -> None:
        self._path = campaign.root / ".locks" / name
        self._path.parent.mkdir(exist_ok=True)
        while True:
            self._file = self._path.open("ab")
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except OSError:
                self._file.close()
                raise
            # The last holder may have removed the file after we opened it.
            if os.fstat(self._file.fileno()).st_nlink:
                return
            self._file.close()

    def release(self) -> None:
        self._path.unlink(missing_ok=True)
        self._file.close()

    def __enter__(self) -> "Lock":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def is_held(campaign: Campaign, name: str) -> bool:
    """Unlike taking the lock, asking needs no right to write."""
    try:
        with (campaign.root / ".locks" / name).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
