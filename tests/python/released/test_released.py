"""Programs written for a release run unchanged, and without a warning. Never edit their files."""

from pathlib import Path

import pytest

EXAMPLES = sorted(Path(__file__).parent.glob("manual-*/*.txt"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_the_examples_of_a_released_manual_run(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    exec(compile(path.read_text(), str(path), "exec"), {"__name__": "example"})
