import pytest
from lab_files import as_bytes


@pytest.fixture
def saved(tmp_path):
    def saved(name, content):
        (tmp_path / name).write_bytes(as_bytes(content))
        return tmp_path / name

    return saved
