"""torchrun and Ray, each with two workers on the loopback interface, against one process."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import torch
from safetensors.torch import load_file

PATHLIFT = str(Path(sys.executable).with_name("pathlift"))
TRAIN = "train --steps 4 --batch-frames 4 --data-frames 12 --data-shard-frames 4 --workers 1"
BENCH = "bench --tuning --trials 2 --methods fixed-scale --workers 1"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def shards(folder):
    return [path.read_bytes() for path in sorted(Path(folder).glob("data/*.npy"))]


def test_torchrun_trains_as_one_process_does(pathlift):
    line = f"{TRAIN} --device cpu"
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command += ["--master-addr=127.0.0.1", f"--master-port={free_port()}", "--no-python", PATHLIFT]
    pathlift(f"{line} --out one")
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run([*command, *line.split(), "--out=two"], env=loopback, check=True, timeout=300)
    assert len(shards("one")) == 3
    assert shards("one") == shards("two")

    # Adam's first moments are the gradients, which a share of each batch would not give.
    one, two = (load_file(f"{folder}/checkpoint.safetensors") for folder in ("one", "two"))
    torch.testing.assert_close(one, two, rtol=1e-3, atol=2e-5)
    assert max(one[name].abs().max() for name in one if name.endswith("exp_avg")) > 5e-3


@pytest.fixture
def ray_cluster(monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # It then keeps to loopback.
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
    port = free_port()
    with TemporaryDirectory() as home:  # A short path, for Ray's sockets.
        # Without this file, Ray asks the clouds' metadata servers where it is, statistics or not.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        monkeypatch.setenv("HOME", home)
        monkeypatch.setenv("RAY_TMPDIR", home)
        command = [Path(PATHLIFT).with_name("ray"), "start", "--head", "--block", "--num-cpus=2"]
        command += [f"--port={port}", "--include-dashboard=false", "--object-store-memory=80000000"]
        with subprocess.Popen(command, cwd=home) as head:
            try:
                while not Path(home, "ray", "ray_current_cluster").exists():
                    assert head.poll() is None
                    time.sleep(0.2)
                yield f"127.0.0.1:{port}"
            finally:
                head.terminate()


def test_ray_generates_and_benchmarks_as_one_process_does(pathlift, ray_cluster):
    def trials(folder):
        found = json.loads(Path(folder, "results.json").read_text())["trials"]
        return [trial | {"step_time": 0} for trial in found]

    for line in (f"{TRAIN} --until 0", BENCH):
        pathlift(f"{line} --out one")
        command = [PATHLIFT, *line.split(), "--out=two", f"--ray={ray_cluster}"]
        subprocess.run(command, check=True, timeout=300)
    assert len(shards("one")) == 3
    assert shards("one") == shards("two")
    assert trials("one") == trials("two")
    assert trials("two")[0]["distance"] > 1
