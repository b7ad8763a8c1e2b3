"""Kernels compile once, wherever they are installed."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import gfmdask

pytestmark = pytest.mark.slow
CODE = "import gfmdask; print(gfmdask.spectrogram([0.5] * 1600, 16000).shape)"


def test_processes_share_one_compilation_even_with_no_writable_home(tmp_path):
    (tmp_path / "home").touch()
    environment = os.environ | {
        "PYTHONPATH": str(Path(gfmdask.__file__).parents[1]),
        "NUMBA_CACHE_DIR": str(tmp_path / "home/cache"),
        "TMPDIR": str(tmp_path),
    }
    command = [sys.executable, "-c", CODE]
    first, second = (
        subprocess.run(command, env=environment, capture_output=True, text=True) for _ in range(2)
    )
    assert first.stdout == second.stdout == "(11, 257)\n"
    assert first.stderr.count("Compiling") == 1
    assert second.stderr == ""
