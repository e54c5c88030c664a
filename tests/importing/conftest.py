import json
from types import SimpleNamespace

import pytest
import yaml

from teleop_recorder.cli.main import main
from tests.support import synthetic as s


@pytest.fixture
def campaign(tmp_path):
    return s.make_campaign(tmp_path / "campaign")


@pytest.fixture
def teleop(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["teleop", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        out, err = capsys.readouterr()
        parsed = json.loads(out) if out and "--json" in arguments else None
        return SimpleNamespace(code=exit.value.code, out=out, err=err, json=parsed)

    return run


@pytest.fixture
def bring(teleop, campaign, tmp_path):
    def run(*arguments, rig=s.RIG, operator="op1"):
        (file := tmp_path / "rig.yaml").write_text(yaml.safe_dump(rig, sort_keys=False))
        options = ["--task", "cube_to_bowl", "--operator", operator, "--condition", "object=sponge"]
        return teleop("import", campaign.root, *arguments, "--rig", file, *options, "--json")

    return run
