"""The page of hits, in a browser."""

import shutil

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

import gfmdask
from gfmdask.cli.main import main
from gfmdask.errors import InputError
from tests.browser import chromium
from tests.stores import write_take

ID, LABEL = "<b>&amp;'x", '</script><img src=x onerror="alert(1)">'
SQL = 'SELECT recording, start, "end", label AS "<i>", f0 FROM measures WHERE tier = \'<u>\''
LISTEN = """window.played = [];
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function () {
  played.push([this.buffer.sampleRate, Array.from(this.buffer.getChannelData(0))]);
  start.call(this);
};"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("browse")
    write_take(folder / f"audio/{ID}.wav", 0, rate=22_050)
    outputs = {"gfm": False, "tiers": ["phones"]}
    gfmdask.run(folder / "audio", folder / "a.zarr", client=client, outputs=outputs)
    (folder / f"{ID}.txt").write_text(f"0.1\t0.5\tb\n0.6\t0.8\t{LABEL}\n1.4\t1.4\t10\n")
    gfmdask.import_labels(folder / "a.zarr", folder / f"{ID}.txt", tiers="txt:<u>")
    return folder


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        yield driver


def column(browser, number):
    return [each.text for each in browser.find_elements("css selector", f"td:nth-child({number})")]


def test_it_plays_sorts_and_shows_markup_as_text(folder, browser, tmp_path):
    from selenium.webdriver import ActionChains, Keys

    words = ["browse", str(folder / "a.zarr"), SQL, str(tmp_path / "a.html"), "--context", "0.2"]
    assert "3 hit(s)" in CliRunner().invoke(main, words).stderr
    browser.get((tmp_path / "a.html").as_uri())
    assert (column(browser, 3), column(browser, 6)) == ([ID] * 3, ["b", LABEL, "10"])
    assert not browser.find_elements("css selector", "u, td > b, th i, img[onerror]")
    assert all(each.get_attribute("d") for each in browser.find_elements("css selector", "path.f0"))

    browser.execute_script(LISTEN)
    ActionChains(browser).send_keys(Keys.DOWN, Keys.DOWN, Keys.SPACE, "c").perform()
    browser.find_element("css selector", "button.wide").click()
    samples, rate = soundfile.read(folder / f"audio/{ID}.wav")
    played = browser.execute_script("return played")
    for heard, times in zip(played, [(0.6, 0.8), (0.4, 1), (0, 0.7)], strict=True):
        assert heard[0] == rate
        np.testing.assert_array_equal(heard[1], samples[slice(*(round(t * rate) for t in times))])

    heading = browser.find_elements("css selector", "th button")[2]
    for order in ("123", "321"):
        heading.send_keys(Keys.ENTER)
        assert column(browser, 1) == list(order)
    assert not [each for each in browser.get_log("browser") if each["level"] == "SEVERE"]


def test_without_the_audio_it_says_so_and_still_draws(folder, browser, tmp_path):
    shutil.move(folder / "audio", tmp_path / "audio")
    try:
        gfmdask.browse(folder / "a.zarr", SQL, tmp_path / "a.html")
    finally:
        shutil.move(tmp_path / "audio", folder / "audio")
    browser.get((tmp_path / "a.html").as_uri())
    assert "No audio" in browser.find_element("class name", "note").text
    assert browser.find_element("tag name", "img").get_property("naturalWidth")
    assert not browser.find_elements("class name", "play")


@pytest.mark.parametrize(("count", "cause"), [(10**12, "limit of 1,000 hits"), (1000, "minutes")])
def test_too_much_is_refused(store, tmp_path, count, cause):
    sql = f"SELECT 'low/take1' AS recording, 0 AS start, 99 AS end FROM range({count})"
    with pytest.raises(InputError, match=cause):
        gfmdask.browse(store, sql, tmp_path / "a.html")


def test_no_hit_is_an_empty_page(store, tmp_path):
    assert gfmdask.browse(store, "FROM segments WHERE false", tmp_path / "a.html") == 0
    assert "0 hits" in (tmp_path / "a.html").read_text("utf-8")
