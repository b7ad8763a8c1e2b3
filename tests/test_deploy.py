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


def test_daskjob_fits_the_operators_schema_and_admits_only_its_own_pods():
    policy, job = yaml.safe_load_all((DEPLOY / "daskjob.yaml").read_text())
    ours = {"matchLabels": {"dask.org/cluster-name": job["metadata"]["name"]}}
    assert policy["spec"]["podSelector"] == ours
    assert policy["spec"]["ingress"] == [{"from": [{"podSelector": ours}]}]
    assert job["spec"]["cluster"]["spec"]["scheduler"]["service"]["type"] == "ClusterIP"
    try:
        files = importlib.metadata.files("dask-kubernetes")
    except importlib.metadata.PackageNotFoundError:
        pytest.skip("dask-kubernetes is not installed")
    definition = next(each for each in files if each.match("crds/daskjob.yaml")).read_text()
    (version,) = yaml.load(definition, yaml.CSafeLoader)["spec"]["versions"]
    assert job["apiVersion"].endswith(version["name"])
    jsonschema.validate(job, version["schema"]["openAPIV3Schema"])


def test_shell_scripts_pass_shellcheck():
    scripts = [DEPLOY / "slurm.sh", DEPLOY.parent / ".ci/run"]
    assert subprocess.run([validator("shellcheck"), *scripts]).returncode == 0


def test_slurm_job_runs_over_tls_and_turns_strangers_away(corpus, tmp_path):
    validator("openssl")
    for name, line in {"srun": '"$@"', "gfmdask": 'python -m gfmdask "$@"'}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\nexec {line}\n")
        (tmp_path / name).chmod(0o755)
    environment = os.environ | {
        "PATH": f"{tmp_path}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": str(DEPLOY.parent),
        "SLURMD_NODENAME": "127.0.0.1",
    }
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
