import os
import subprocess
from collections import defaultdict
from itertools import chain
from pathlib import Path

import numpy as np
import pytest

from tests.export import readers
from tests.export.conftest import annotated, campaign, colours, mixed, out  # noqa: F401

HERE = Path(__file__).parent


@pytest.fixture
def run(tmp_path):
    def run(environment, program, *arguments):
        path = HERE.parents[1] / f".venv-{environment}" / "bin" / program
        ros = "PYTHONPATH", "LD_LIBRARY_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE"
        variables = {key: value for key, value in os.environ.items() if key not in ros}
        variables.pop("PYTHONDONTWRITEBYTECODE", None)  # uv installs none.
        variables |= {
            "HF_HOME": str(tmp_path / "hf"),
            "HF_HUB_OFFLINE": "1",
            "NO_GCE_CHECK": "true",
        }
        argv = [path, *map(str, arguments)]
        done = subprocess.run(argv, env=variables, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-5000:]
        return done

    return run


@pytest.fixture
def read(run, tmp_path):
    """What the consumer sees, for each (root, *options). One process, as its imports are slow."""

    def read(form, *jobs):
        script = HERE / "readers" / f"read_{form.partition('-')[0]}.py"
        files = [tmp_path / f"seen{number}.npz" for number in range(len(jobs))]
        run(form, "python", script, *chain(*((*j, f) for j, f in zip(jobs, files, strict=True))))
        for (root, *_), file in zip(jobs, files, strict=True):
            episodes = defaultdict(dict)
            for key, values in np.load(file).items():
                index, _, name = key.partition("/")
                episodes[int(index)][name] = values
            yield [readers.depth_files(root, index) | seen for index, seen in episodes.items()]

    return read
