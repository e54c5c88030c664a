"""What a checkout's editable install hides: files left out, and imports never declared."""

import ast
import re
import subprocess
import sys
from xml.etree import ElementTree

from tests.support.shared import ROOT

PACKAGES = ("teleop_recorder", "segment_marker")
DECLARED_AS = {
    "cv2": "python3_opencv",
    "pydantic_core": "pydantic",
    "ruamel": "ruamel_yaml",
    "tf2_ros": "tf2_ros_py",
    "yaml": "pyyaml",
}


def files(*folders):
    found = (path for folder in folders for path in (ROOT / folder).rglob("[!.]*"))
    return [path for path in found if path.is_file() and "__pycache__" not in path.parts]


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module


def test_every_file_is_packaged(tmp_path):
    argv = [sys.executable, "setup.py", "egg_info", "--egg-base", tmp_path]
    subprocess.run(argv, cwd=ROOT, check=True, capture_output=True)
    listed = (tmp_path / "teleop_recorder.egg-info/SOURCES.txt").read_text().splitlines()
    wanted = files(*PACKAGES, "config", "launch", "resource")
    assert {str(path.relative_to(ROOT)) for path in wanted} - set(listed) == set()


def test_a_robot_gets_every_import_from_rosdep_or_the_requirements():
    declared = re.findall(r"^[\w.-]+", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
    declared += [each.text for each in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")]
    known = {re.sub(r"\W", "_", name).lower() for name in declared}
    known |= {*PACKAGES, *sys.stdlib_module_names, "ray"}
    sources = (path for path in files(*PACKAGES, "launch") if path.suffix == ".py")
    modules = {name.partition(".")[0] for path in sources for name in imported(path)}
    assert {DECLARED_AS.get(name, name) for name in modules} - known == set()
