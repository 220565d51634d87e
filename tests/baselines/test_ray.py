"""Run by `make test-frameworks`, inside a network that has only the loopback interface."""

import socket
import threading
import time
from pathlib import Path

import pytest

import qsb_baselines as qb
from learning import sweep_outputs

ray = pytest.importorskip("ray")
pytestmark = pytest.mark.skipif(
    [name for _, name in socket.if_nameindex()] != ["lo"],
    reason="Ray reaches for outside hosts: run this under examples/on_loopback.sh",
)
GRID = 'options.vec = "native"\nfield_size = 2\nsteps = 81920\n[grid]\nseed = [0, 1, 2, 3, 4, 5]\n'


def test_a_cluster_that_loses_a_worker_gives_the_local_results(command):
    from ray.cluster_utils import Cluster

    Path("grid.toml").write_text(GRID)
    node = {"num_cpus": 1, "num_gpus": 0, "node_ip_address": "127.0.0.1"}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    worker, at_the_kill = cluster.add_node(**node), []

    def finished():
        return len(list(Path("ray").glob("runs/*")))

    def kill_part_way():
        # With no CPU free, the worker's node is in the middle of a job.
        while not finished() or (ray.is_initialized() and ray.available_resources().get("CPU")):
            time.sleep(0.01)
        at_the_kill.append(finished())
        cluster.remove_node(worker, allow_graceful=False)

    try:
        threading.Thread(target=kill_part_way, daemon=True).start()
        report = command(f"qsb-baselines sweep grid.toml --out ray --ray {cluster.address} --json")
    finally:
        cluster.shutdown()
    (done,) = at_the_kill
    assert (done < 5, report["trained"]) == (True, 6)
    command("qsb-baselines sweep grid.toml --out local")
    assert sweep_outputs(Path("ray")) == sweep_outputs(Path("local"))


def test_a_users_learner_travels_to_the_nodes_and_a_job_that_kills_its_worker_ends(command):
    from ray.cluster_utils import Cluster

    Path("study").mkdir()
    Path("study/mine.py").write_text(f"""
import os
import qsb_pettingzoo as qsb

def learner(config, seed, steps):
    import numba
    assert numba.config.NUMBA_NUM_THREADS == 1
    if seed == 1:
        with open({str(Path("tries").resolve())!r}, "a") as tries:
            tries.write("x")
        os._exit(1)
    yield 0, qsb.strategy("majority", config=config)
""")
    Path("study/grid.toml").write_text('algo = "mine:learner"\n[grid]\nseed = [0, 1]')
    node = {"num_cpus": 1, "num_gpus": 0, "node_ip_address": "127.0.0.1"}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    try:
        line = f"qsb-baselines sweep study/grid.toml --out ray --ray {cluster.address} --json"
        report = command(line, status=1)
    finally:
        cluster.shutdown()
    assert (report["trained"], len(report["failed"]), Path("tries").read_text()) == (1, 1, "xxxx")


def test_a_cluster_that_the_caller_has_joined_is_left_without_jobs(tmp_path):
    def learner(config, seed, steps):
        time.sleep(600 * seed)
        yield 0, lambda rows: rows[:, 0]

    def interrupt(*_):
        raise KeyboardInterrupt

    grid = {"algo": learner, "field_size": 1, "grid": {"seed": [0, 1, 2]}}
    ray.init(num_cpus=2, num_gpus=0, include_dashboard=False, _node_ip_address="127.0.0.1")
    try:
        with pytest.raises(ValueError, match="already joined"):
            qb.sweep(grid, tmp_path, ray="127.0.0.1:1")
        with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr("qsb_baselines.runs.sweep_folder.SweepFolder.store", interrupt)
            qb.sweep(grid, tmp_path, ray="auto")
        # Only if both long jobs have ended is there room for a task that needs every CPU.
        assert ray.get(ray.remote(num_cpus=2)(lambda: 1).remote(), timeout=60) == 1
    finally:
        ray.shutdown()
