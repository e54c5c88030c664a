"""On a cluster, a job runs in a process that shares nothing, and again if its worker dies."""

import pickle
from pathlib import Path

import pytest

from teleop_recorder.campaign.campaign import Campaign
from teleop_recorder.export import run
from teleop_recorder.export.options import Options
from teleop_recorder.workers.pool import Inline
from tests.export.cases import export, files_of


class Unlucky(Inline):
    """Runs each job three times. After the first, the files that it wrote are cut and spoilt."""

    def __init__(self, folder, monkeypatch):
        self._folder, self._monkeypatch = folder, monkeypatch

    def _submit(self, function, argument):
        work = pickle.dumps((function, argument))

        def attempt():
            with self._monkeypatch.context() as patch:
                patch.chdir("/")
                function, argument = pickle.loads(work)
                return pickle.loads(pickle.dumps(function(argument)))

        def result():
            before = {self._version(path) for path in self._files()}
            sizes = {inode: size for inode, size, _ in before}
            attempt()
            for path in self._files():
                # A .kept file appears whole, by a rename.
                if self._version(path) not in before and path.suffix != ".kept":
                    inode, size, _ = self._version(path)
                    with path.open("r+b") as file:
                        file.write(b"\xff" * 100)
                        file.truncate((size + sizes.get(inode, 0)) // 2)
            attempt()
            return attempt()

        return result

    def _files(self):
        return [path for path in self._folder.glob(".teleop-*/**/*") if path.is_file()]

    @staticmethod
    def _version(path):
        found = path.stat()
        return found.st_ino, found.st_size, found.st_mtime_ns


@pytest.mark.parametrize(
    "options",
    [
        Options(),
        Options(depth_images=True),
        Options("lerobot-v2"),
        Options("rlds"),
        Options("hdf5"),
        Options("hdf5", "copy"),
    ],
    ids=lambda each: f"{each.format}-{each.video}-{each.depth_images}",
)
def test_jobs_that_are_run_again_give_the_same_release(mixed, tmp_path, monkeypatch, options):
    export(mixed, tmp_path / "plain", options, parent="none")
    monkeypatch.setattr(run, "open_pool", lambda *_: Unlucky(tmp_path, monkeypatch))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "linked").symlink_to(mixed.root)
    export(Campaign("linked"), Path("again"), options, parent="none")
    assert files_of(tmp_path / "again") == files_of(tmp_path / "plain")
