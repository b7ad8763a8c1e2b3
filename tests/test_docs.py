"""The manual's examples run, its links lead somewhere, and its tables are the code's."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from benchmarks.kills import GFMDASK
from gfmdask.cli.main import main
from jobs import reference_tables

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [each for each in PAGES if EXAMPLE.search(each.read_text())], ids=lambda each: each.name
)
def test_examples_run(page, corpus, store, borrowed_cluster, tmp_path, monkeypatch):
    shutil.copytree(corpus, tmp_path / "corpus")
    shutil.copytree(store, tmp_path / "corpus.zarr")
    (tmp_path / "jobs").symlink_to(ROOT / "jobs")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in EXAMPLE.findall(page.read_text()):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
        else:
            run_script(code)


def run_script(script):
    """Commands of gfmdask's run in this process, which saves starting one for each."""
    pending = ""
    for line in script.replace("\\\n", " ").splitlines(keepends=True):
        pending += line
        if subprocess.run(["bash", "-n"], input=pending.encode(), capture_output=True).stderr:
            continue  # A quotation or a here-document goes on.
        words, command, pending = shlex.split(pending, comments=True), pending, ""
        if words[:1] == ["gfmdask"] and not {">", "|"} & set(words):
            result = CliRunner().invoke(main, words[1:], catch_exceptions=False)
            assert result.exit_code == 0, result.output
        else:
            define = f'gfmdask() {{ {shlex.join(GFMDASK)} "$@"; }}\n'
            environment = os.environ | {"PYTHONPATH": str(ROOT)}
            subprocess.run(["bash", "-ec", define + command], check=True, env=environment)
    assert not pending


@pytest.mark.parametrize("page", PAGES, ids=lambda each: each.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in slugs, link


def test_reference_tables_are_current():
    for path, text in reference_tables.pages().items():
        assert path.read_text() == text, "run python -m jobs.reference_tables"
