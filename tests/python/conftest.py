from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of measured data and third-party models, which is kept outside the repository."""
    if not DATA.is_dir():
        pytest.skip("the measured data is not part of the repository: ../shared/data is absent")
    return DATA
