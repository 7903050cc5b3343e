import os
from pathlib import Path

import pytest
from hypothesis import settings

from benchmarks.logs import simulated_log

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "browser":
            item.add_marker("slow")


@pytest.fixture(scope="session")
def reference():
    """The folder of real data, which may not be shipped with the project."""
    folder = os.environ.get("ADSCORE_REFERENCE_DATA")
    if not folder:
        pytest.skip("ADSCORE_REFERENCE_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def make_log():
    """Makes predictions tables with person effects, in which gender and age change nothing."""
    return simulated_log
