"""Keep encoded frames between runs, since making them is most of the work."""

import hashlib
import inspect
import os
import pickle
import tempfile
from functools import cache, wraps
from pathlib import Path


def folder() -> Path:
    default = Path(tempfile.gettempdir()) / f"teleop-corpus-{os.getuid()}"
    path = Path(os.environ.get("CORPUS_CACHE", default))
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    if path.stat().st_uid != os.getuid():
        raise SystemExit(f"{path} belongs to another user; set CORPUS_CACHE to a folder of yours")
    return path


def on_disk(*depends_on):
    """Cache a function by its arguments, its source, and the source of `depends_on`."""

    def decorate(function):
        @cache
        def version():
            return [inspect.getsource(each) for each in (function, *depends_on)]

        @wraps(function)
        def cached(*arguments):
            key = hashlib.sha256(repr((version(), arguments)).encode()).hexdigest()[:20]
            path = folder() / f"{function.__name__.strip('_')}-{key}.pickle"
            if path.exists():
                return pickle.loads(path.read_bytes())
            value = function(*arguments)
            partial = path.with_suffix(f".{os.getpid()}")
            partial.write_bytes(pickle.dumps(value))
            partial.replace(path)
            return value

        return cached

    return decorate
