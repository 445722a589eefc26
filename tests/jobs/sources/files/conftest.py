import shutil

import pytest


@pytest.fixture
def hindsight(hindsight, empty_database):
    """These tests look into the database after a refused import too, so there must be one."""
    shutil.copy(empty_database, ".")
    return hindsight
