import json
import shutil
import subprocess

import pytest

from benchmarks.support.crowd import make_crowd
from tests.support.cluster import ray_cluster
from tests.support.process import TELEOP, teleop, wait_until


def test_a_cluster_that_loses_a_node_gives_the_same_verdicts_and_release(tmp_path, spawn):
    here = make_crowd(tmp_path / "here", 120, workers=1).root
    there = shutil.copytree(here, tmp_path / "there")
    verdicts = json.loads(teleop("check", here, "--json").stdout)
    teleop("export", here, tmp_path / "local", "--recipe", "all")
    with ray_cluster() as cluster:
        options = "--ray", cluster.address
        argv = cluster.inside(TELEOP, "check", there, "--json", *options)
        checked = subprocess.run(argv, capture_output=True, text=True, check=True)
        assert json.loads(checked.stdout) == verdicts
        out = tmp_path / "ray"
        export = spawn(*cluster.inside(TELEOP, "export", there, out, "--recipe", "all", *options))
        wait_until(lambda: len(list(there.glob(".cache/export/*/"))) > 10, "encoding", timeout=90)
        cluster.kill_a_worker()
        assert not out.exists(), "the export ended before the kill"
        assert export.popen.wait(150) == 0
    teleop("verify", out)
    assert (out / "release.json").read_text() == (tmp_path / "local/release.json").read_text()


@pytest.mark.parametrize("address", ["", "127.0.0.1:http"])
def test_a_malformed_address_is_named(kitchen, address):
    pytest.importorskip("ray")
    make_crowd(kitchen.root.with_name("crowd"), 2, workers=1)
    refusal = teleop("check", kitchen.root.with_name("crowd"), "--ray", address, code=2)
    assert "HOST:PORT" in refusal.stderr
