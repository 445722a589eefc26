import shutil

import pytest

from hindsight.jobs.settings import DatabaseSettings
from hindsight.jobs.warehouse.database import open_warehouse


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    settings = DatabaseSettings(db=tmp_path_factory.mktemp("empty") / "hindsight.duckdb")
    with open_warehouse(settings, "create"):
        return settings.db


@pytest.fixture
def hindsight(hindsight, empty_database):
    """Making a database takes longer than most of these tests, so they start with a copy."""
    shutil.copy(empty_database, ".")
    return hindsight
