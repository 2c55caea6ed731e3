"""Every notebook is saved with its outputs, and still runs from top to bottom."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import pymc_dcg as dcg

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
CHANNELS = ["F3", "F4", "C3", "C4", "P3", "P4", "O1", "O2"]


def pictures(notebook):
    return sum(
        "image/png" in out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])
    )


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_runs(path, tmp_path, monkeypatch):
    # The EEG recordings are not distributed with the project, so that notebook reads simulated curves.
    curves = dcg.simulate.random_curves(100, len(CHANNELS), points=20, components=3, random_seed=1).curves
    groups = ("subject", ["first", "second"] * 50)
    curves.assign_coords(variable=CHANNELS, group=groups).to_netcdf(tmp_path / "curves.nc")
    monkeypatch.setenv("EEG_FILE", str(tmp_path / "curves.nc"))
    monkeypatch.delenv("MPLBACKEND", raising=False)

    notebook = nbformat.read(path, as_version=4)
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
    saved = pictures(notebook)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert pictures(notebook) == saved
