import os
from pathlib import Path
from unittest import mock

import pytest

SHARED_DATA = Path(
    os.environ.get("DOMAINBRIDGE_DATA_SETS", Path(__file__).resolve().parents[2] / "shared" / "data")
)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of benchmark data sets, which are not part of the repository."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the benchmark data sets in DOMAINBRIDGE_DATA_SETS or ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="module", autouse=True)
def own_environment():
    """Starting a Dask cluster sets thread limits in this process's environment, which later children would inherit."""
    with mock.patch.dict(os.environ):
        yield
