"""Every notebook runs from top to bottom in an empty folder, and its HTML export shows its views."""

from pathlib import Path

import nbformat
import pytest
from chromium import assert_views_show
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_runs(path, tmp_path, monkeypatch):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells), "notebooks are committed without their outputs"

    # Figures are then drawn as they are for a reader.
    monkeypatch.delenv("MPLBACKEND", raising=False)
    resources = {"metadata": {"path": str(tmp_path)}}
    NotebookClient(notebook, timeout=300, kernel_name="python3", resources=resources).execute()

    outputs = [output for cell in cells for output in cell.outputs]
    assert any("data" in output for output in outputs), "the notebook shows nothing"
    assert not [output.text for output in outputs if "Warning" in output.get("text", "")]

    if views := sum(output.get("data", {}).get("text/plain", "").startswith("<View") for output in outputs):
        assert assert_views_show(notebook, tmp_path) == views
