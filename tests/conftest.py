import os
from pathlib import Path
from unittest import mock

import pytest

from tests.pictures import write_tiny_model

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


@pytest.fixture(scope="session", autouse=True)
def own_feature_cache(tmp_path_factory):
    """No test reads or writes the user's cache of features."""
    with mock.patch.dict(os.environ, DOMAINBRIDGE_CACHE=str(tmp_path_factory.mktemp("features"))):
        yield


@pytest.fixture(scope="session")
def tiny_image_model(tmp_path_factory):
    return write_tiny_model(tmp_path_factory.mktemp("image-model"), "images")


@pytest.fixture(scope="session")
def tiny_text_model(tmp_path_factory):
    return write_tiny_model(tmp_path_factory.mktemp("text-model"), "texts")
