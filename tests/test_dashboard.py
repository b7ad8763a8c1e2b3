"""Dask's dashboard and performance report, in a browser."""

import time

import gfmdask
from gfmdask.pipeline.watcher import Watcher
from tests.browser import chromium

# The names in every table of data behind the page's plots.
NAMES = """
    const models = (window.Bokeh?.documents ?? []).flatMap(page => [...page.all_models]);
    return models.flatMap(model => Array.from(model.data?.name ?? []));
"""
STAGES = {"survey", "ingest", "fit", "segment_phones"}
WHOLE_CORPUS = {"gfm_percent", "phones_percent"}


def names_shown(browser, wanted):
    for _ in range(100):
        if (names := set(browser.execute_script(NAMES))) >= wanted:
            break
        time.sleep(0.1)
    return names


def test_tasks_are_named_for_their_stage_live_and_in_the_report(
    corpus, client, tmp_path, monkeypatch
):
    monkeypatch.setattr("gfmdask.pipeline.executing.steps.REPORT_SECONDS", 0)
    (tmp_path / "report.html").write_text("an earlier report")
    with chromium() as browser:
        live = set()

        class Viewer(Watcher):
            def note(self, text):
                if text.startswith("Dashboard: "):
                    browser.get(text.removeprefix("Dashboard: "))

            def begin(self, phase, total, unit):
                if phase == "Joining tables":
                    live.update(names_shown(browser, STAGES | WHOLE_CORPUS))

        options = {"watcher": Viewer(), "performance_report": tmp_path / "report.html"}
        # The live page keeps only the last thousand tasks, and each stage adds a hundred.
        options["outputs"] = {"tracks": False, "tiers": ["phones"]}
        gfmdask.run(corpus, tmp_path / "store", client=client, **options)
        assert live >= STAGES | WHOLE_CORPUS
        browser.get((tmp_path / "report-2.html").as_uri())
        assert names_shown(browser, STAGES) >= STAGES
    assert (tmp_path / "report.html").read_text() == "an earlier report"
