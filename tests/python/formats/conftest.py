from pathlib import Path

import osim_text
import pytest


@pytest.fixture(scope="session")
def models():
    return Path(__file__).parent / "models"


@pytest.fixture
def write(tmp_path):
    """Puts text or bytes in a file of the test's own folder."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def leg_file(write):
    return write("leg.osim", osim_text.leg())


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    """MuJoCo and OpenSim leave logs in the working folder."""
    monkeypatch.chdir(tmp_path)
