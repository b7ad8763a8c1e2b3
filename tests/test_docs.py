"""The manual's examples print what it shows, its links lead somewhere, and its tables are current.

A page's `python` and `sh` blocks run in order, in a folder like the demo's. An `output` block shows
what the code or command before it prints. A block with a name after its language is that file.
"""

import contextlib
import io
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from gfmdask.cli.main import main
from jobs import reference_tables

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
WORD = re.compile(r"(?P<number>-?\d+(?:\.(?P<decimals>\d*))?)|[^\W\d][\w/]*")
# Rounding differs between processors, and a boundary may then move by a frame.
TOLERANCE = 0.03


def name_of(page):
    return page.name


def has_examples(page):
    return any(language in ("python", "sh") for language, *_ in BLOCK.findall(page.read_text()))


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=name_of)
def test_examples_print_what_is_shown(page, corpus, store, borrowed_cluster, tmp_path, monkeypatch):
    shutil.copytree(corpus, tmp_path / "corpus")
    shutil.copytree(store, tmp_path / "corpus.zarr")
    monkeypatch.chdir(tmp_path)
    outputs = list(shown_and_printed(page))
    assert outputs, "show what at least one example prints"
    for shown, printed in outputs:
        assert is_as_shown(printed, shown), f"It prints\n{printed}\nThe page shows\n{shown}"


def shown_and_printed(page):
    names, printed = {}, ""
    for language, file, code in BLOCK.findall(page.read_text()):
        if file:
            Path(file).write_text(code)
        elif language == "python":
            with contextlib.redirect_stdout(io.StringIO()) as stream:
                exec(compile(code, os.fspath(page), "exec"), names)
            printed = stream.getvalue()
        elif language == "sh":
            *_, printed = map(run_command, re.split(r"(?m)^gfmdask ", code))
        elif language == "output":
            yield code, printed


def run_command(arguments):
    """It runs in this process, which saves starting one for each command."""
    if not (words := shlex.split(arguments.replace("\\\n", " "), comments=True)):
        return ""
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def is_as_shown(printed, shown):
    """Words must be the same, and numbers close. Spaces and a table's rules do not count."""
    expected = [close_to(word) if word["number"] else word[0] for word in WORD.finditer(shown)]
    found = [float(word[0]) if word["number"] else word[0] for word in WORD.finditer(printed)]
    return found == expected


def close_to(word):
    last_digit = 10.0 ** -len(word["decimals"]) if word["decimals"] else 0
    return pytest.approx(float(word[0]), rel=TOLERANCE, abs=1.01 * last_digit)


@pytest.mark.parametrize(
    ("printed", "agrees"),
    [
        ("| take1 | 0.9 | 111 | 4 |", True),
        ("take2 0.8 110 4", False),
        ("take1 0.6 110 4", False),
        ("take1 0.8 120 4", False),
        ("take1 0.8 110 5", False),
        ("take1 nan 110 4", False),
        ("take1 0.8 110", False),
    ],
)
def test_only_rounding_is_forgiven(printed, agrees):
    assert is_as_shown(printed, "take1  0.8  110  4") == agrees


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in slugs, link


def test_the_readme_lists_every_page():
    readme, *pages = PAGES
    assert [each.name for each in pages if f"(docs/{each.name}" not in readme.read_text()] == []


def test_reference_tables_are_current():
    for path, text in reference_tables.pages().items():
        assert path.read_text() == text, "run python -m jobs.reference_tables"
