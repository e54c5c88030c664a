"""A real Ray cluster of a head and two worker nodes.

It lives in a network namespace that has only loopback, since Ray's head looks for a cloud's
metadata service even when its usage reports are off.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import pytest

_ISOLATED = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]


@dataclass
class Cluster:
    process: subprocess.Popen
    address: str
    home: str
    """Where Ray keeps the cluster's token."""

    def inside(self, *argv):
        """The command line that runs `argv` beside the cluster."""
        network = f"--net=/proc/{self.process.pid}/ns/net"
        return ["nsenter", network, "env", f"HOME={self.home}", *map(str, argv)]

    def kill_a_worker(self):
        """Its raylet and its workers get SIGKILL."""
        print("kill", file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "killed\n"


@contextmanager
def ray_cluster():
    pytest.importorskip("ray")
    if subprocess.run(["env", *_ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("needs the right to make a network namespace, and iproute2")
    # A short path, since Ray puts sockets in it.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        environment = os.environ | {"RAY_USAGE_STATS_ENABLED": "0"}
        environment |= {"RAY_TMPDIR": folder, "HOME": folder}
        argv = [*_ISOLATED, sys.executable, "-m", __name__]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(argv, env=environment, **pipes) as process:
            address = process.stdout.readline().strip()
            assert address, "Ray did not start"
            yield Cluster(process, address, folder)


def _serve():
    import psutil
    from ray.cluster_utils import Cluster as RayCluster

    answers, sys.stdout = sys.stdout, sys.stderr
    node = {"node_ip_address": "127.0.0.1", "object_store_memory": 100 << 20}
    quick = {"health_check_initial_delay_ms": 1000, "health_check_period_ms": 1000}
    head = node | {"num_cpus": 0, "include_dashboard": False, "_system_config": quick}
    cluster = RayCluster(initialize_head=True, head_node_args=head)
    try:
        workers = [cluster.add_node(num_cpus=1, **node) for _ in range(2)]
        print(cluster.address, file=answers, flush=True)
        for _ in sys.stdin:
            raylet = psutil.Process(workers.pop().all_processes["raylet"][0].process.pid)
            for process in [raylet, *raylet.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            print("killed", file=answers, flush=True)
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    _serve()
