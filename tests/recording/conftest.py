import pytest


@pytest.fixture
def studio(tmp_path, graph, spawn):
    from tests.support.studio import Studio

    return Studio(tmp_path / "my campaign é", graph, spawn)


@pytest.fixture(scope="session")
def workspace(tmp_path_factory):
    """A command prefix that runs in a shell with this package built by colcon and sourced."""
    import subprocess
    import sys

    from tests.support.shared import ROOT

    folder = tmp_path_factory.mktemp("workspace")
    build = [sys.executable, "-m", "colcon", "build", "--paths", str(ROOT)]
    subprocess.run(build, cwd=folder, check=True, capture_output=True)
    # The checkout's own install must not stand in for a file that colcon left out.
    script = 'source "$0/install/local_setup.bash" && cd "$0" && PATH="$1:$PATH" exec "${@:2}"'
    return "bash", "-c", script, folder, sys.prefix + "/bin"


@pytest.fixture
def ros2(workspace):
    """The `ros2` command, run by this interpreter so that it sees our dependencies."""
    import shutil
    import sys

    return *workspace, sys.executable, shutil.which("ros2")
