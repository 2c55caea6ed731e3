import os
import re
import shutil
import subprocess

import matplotlib.pyplot as plt
import pytest

import pymc_dcg as dcg
from tests.reports.results import sparse_result

NAMES = ["<b>x</b>", r"$\nonsense_$"]
# Appended to a copy of the page, to report what the browser made of it.
PROBE = """<script>onload = () => { document.title = [
    [...document.images].filter(image => image.naturalWidth > 0).length,
    document.querySelectorAll("b").length,
    document.body.innerText.includes("<b>x</b>"),
    performance.getEntriesByType("resource").length,
].join(" ") }</script>"""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    result = sparse_result(2, names=NAMES, account_text="<b>account</b>", priors="<b>priors</b>")
    path = dcg.report(result, tmp_path_factory.mktemp("report") / "report.html", title="<b>title</b>")
    assert not plt.get_fignums()
    return path.read_text(encoding="utf-8")


def test_the_page_is_whole_and_keeps_names_as_text(page):
    assert "<b>" not in page
    for text in ("x", "account", "priors", "title"):
        assert f"&lt;b&gt;{text}&lt;/b&gt;" in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert {"verdicts", "data", "graph", "edges", "identifiability"} < set(re.findall(r'id="(\w+)"', page))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_browser_shows_every_picture_and_loads_nothing(page, tmp_path):
    (tmp_path / "page.html").write_text(page + PROBE, encoding="utf-8")
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    command = ["chromium", "--headless", "--no-first-run", f"--user-data-dir={tmp_path / 'profile'}"]
    command += [f"--disable-{feature}" for feature in quiet]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")
    command += ["--dump-dom", (tmp_path / "page.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, check=True, timeout=180).stdout
    assert "<title>6 0 true 0</title>" in shown


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="no folder"):
        dcg.report(sparse_result(2), tmp_path / "absent" / "report.html")
