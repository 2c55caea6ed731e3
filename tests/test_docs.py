"""The manual's examples run as written, and its API page is complete."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import pymc_dcg as dcg

DOCS = Path(__file__).parents[1] / "docs"
PAGES = {
    page: re.findall(r"^```python\n(.*?)^```", page.read_text(), re.S | re.M)
    for page in sorted(DOCS.glob("*.md"))
}


@pytest.mark.usefixtures("uncompiled_pytensor")
@pytest.mark.parametrize(
    "page", [page for page, blocks in PAGES.items() if blocks], ids=lambda page: page.stem
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(PAGES[page]), str(page), "exec"), {"__name__": "__main__"})
    plt.close("all")


def test_every_public_name_is_on_the_api_page():
    listed = set(re.findall(r"^::: .*\.(\w+)$", (DOCS / "api.md").read_text(), re.M))
    assert listed == set(dcg.__all__)
