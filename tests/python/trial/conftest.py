import condyle as cd
import pytest


@pytest.fixture(scope="session")
def person():
    return cd.examples.walker(cd.examples.synthetic_knee())


@pytest.fixture(scope="session")
def trial():
    """Markers without noise, and the ground forces."""
    return cd.examples.synthetic_walk(1, noise=0)


@pytest.fixture(scope="session")
def walk(person, trial):
    return cd.track_markers(person, trial[0])


@pytest.fixture(scope="session")
def result(walk, trial):
    return cd.analyze(walk.filtered(10), trial[1])


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    """OpenSim leaves a log in the working folder."""
    monkeypatch.chdir(tmp_path)
