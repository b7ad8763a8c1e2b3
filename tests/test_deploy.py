"""The files in deploy/, against their validators, and the SLURM job against a stand-in srun."""

import importlib.metadata
import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from tests.stores import statuses

pytestmark = pytest.mark.slow
DEPLOY = Path(__file__).parents[1] / "deploy"


def validator(name):
    return shutil.which(name, path=f"{Path(sys.executable).parent}:{os.environ['PATH']}") or (
        pytest.skip(f"{name} is not installed")
    )


def test_compose_file_is_valid_and_publishes_no_port():
    path = DEPLOY / "compose.yaml"
    command = [validator("check-jsonschema"), "--builtin-schema", "compose-spec", path]
    subprocess.run(command, check=True)
    for service in yaml.safe_load(path.read_text())["services"].values():
        assert "ports" not in service
        assert service["network_mode"] in ("none", "service:scheduler")


def test_daskjob_fits_the_operators_schema_and_admits_only_its_pods_and_the_operator():
    policy, job = yaml.safe_load_all((DEPLOY / "daskjob.yaml").read_text())
    ours = {"matchLabels": {"dask.org/cluster-name": job["metadata"]["name"]}}
    assert policy["spec"]["podSelector"] == ours
    (own,), (operator,) = (rule["from"] for rule in policy["spec"]["ingress"])
    assert own == {"podSelector": ours}
    assert operator.keys() == {"namespaceSelector", "podSelector"}  # Both must match.
    service = job["spec"]["cluster"]["spec"]["scheduler"]["service"]
    assert service["type"] == "ClusterIP"
    assert [port["name"] for port in service["ports"]] == ["tcp-comm", "http-dashboard"]
    try:
        files = importlib.metadata.files("dask-kubernetes")
    except importlib.metadata.PackageNotFoundError:
        pytest.skip("dask-kubernetes is not installed")
    definition = next(each for each in files if each.match("crds/daskjob.yaml")).read_text()
    (version,) = yaml.load(definition, yaml.CSafeLoader)["spec"]["versions"]
    assert job["apiVersion"].endswith(version["name"])
    jsonschema.validate(job, version["schema"]["openAPIV3Schema"])


def test_shell_scripts_pass_shellcheck():
    scripts = [*DEPLOY.glob("*.sh"), DEPLOY.parent / ".ci/run"]
    assert subprocess.run([validator("shellcheck"), *scripts]).returncode == 0


def slurm_environment(folder, srun='"$@"', gfmdask='python -m gfmdask "$@"'):
    validator("openssl")
    for name, line in {"srun": srun, "gfmdask": gfmdask}.items():
        (folder / name).write_text(f"#!/bin/sh\nexec {line}\n")
        (folder / name).chmod(0o755)
    return os.environ | {
        "PATH": f"{folder}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": str(DEPLOY.parent),
        "SLURMD_NODENAME": "127.0.0.1",
    }


def test_slurm_job_ends_when_srun_fails(tmp_path):
    environment = slurm_environment(tmp_path, srun="false", gfmdask="sleep 600")
    job = subprocess.run([DEPLOY / "slurm.sh"], cwd=tmp_path, env=environment, capture_output=True)
    assert job.returncode == 1
    assert b"srun ended before the run did" in job.stderr


def test_slurm_array_gives_each_task_its_shard(tmp_path):
    task = {"ID": "3", "COUNT": "4", "MIN": "1", "MAX": "4"}
    environment = slurm_environment(tmp_path, gfmdask='echo "$@"')
    environment |= {f"SLURM_ARRAY_TASK_{key}": value for key, value in task.items()}
    command = [DEPLOY / "slurm-array.sh", "audio", "parts", "--no-gfm"]
    said = subprocess.check_output(command, env=environment, text=True)
    assert said == "run audio parts/part-3.zarr --shard 3/4 --workers 1 --no-gfm\n"


def test_slurm_job_runs_over_tls_and_turns_strangers_away(corpus, tmp_path):
    environment = slurm_environment(tmp_path)
    command = [DEPLOY / "slurm.sh", corpus, "store", "--no-spectrogram", "--tiers", "phones"]
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True
    ) as job:
        addresses = (
            re.search(r"Scheduler at: +tls://127.0.0.1:(\d+)", line) for line in job.stderr
        )
        port = int(next(filter(None, addresses))[1])
        stranger = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        stranger.check_hostname, stranger.verify_mode = False, ssl.CERT_NONE
        with (
            stranger.wrap_socket(socket.create_connection(("127.0.0.1", port))) as connection,
            pytest.raises(OSError, match=r"(?i)certificate|reset|EOF"),
        ):
            connection.recv(1) or connection.unwrap()
        job.stderr.read()
    assert job.returncode == 0
    assert set(statuses(tmp_path / "store").values()) == {"ok"}
    assert not list(tmp_path.glob(".gfmdask-tls*"))
