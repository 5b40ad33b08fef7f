import sys

import pytest
from condyle._core import batch


@pytest.fixture(params=batch.lane_counts(), ids=lambda count: f"{count} lanes")
def lanes(request):
    """Runs a test at each width that this processor has. A development build has only one."""
    batch.limit_lanes(request.param)
    yield request.param
    batch.limit_lanes(sys.maxsize)
