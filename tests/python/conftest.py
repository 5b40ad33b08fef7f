import signal
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of measured data and third-party models, which is kept outside the repository."""
    if not DATA.is_dir():
        pytest.skip("the measured data is not part of the repository: ../shared/data is absent")
    return DATA


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_interrupts():
    """A process that a shell starts in the background ignores Ctrl-C, and the tests of it would never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
