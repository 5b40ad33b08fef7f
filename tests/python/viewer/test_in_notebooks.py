"""Views in a running notebook, and in its HTML export."""

import nbformat
import pytest
from chromium import assert_views_show
from nbclient import NotebookClient

CELLS = {
    "import condyle as cd; arm = cd.examples.chain(2)": 0,
    "arm.show()": 1,
    "for _ in range(2): arm.show(height=120)": 2,
    "view = arm.show(height=120)": 1,
    "view": 1,
    "display(arm.show(height=120))": 1,
    "hidden = cd.viewer.View(arm)": 0,
}


@pytest.fixture(scope="module")
def notebook():
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    return NotebookClient(notebook, timeout=300, kernel_name="python3").execute()


def test_each_view_is_displayed_once(notebook):
    assert {cell.source: len(cell.outputs) for cell in notebook.cells} == CELLS
    assert all("image/png" in output.data for cell in notebook.cells for output in cell.outputs)


def test_the_export_shows_the_views_without_a_kernel(notebook, tmp_path):
    assert assert_views_show(nbformat.v4.new_notebook(cells=notebook.cells[:3]), tmp_path) == 3
