import pytest

from tests.approvals.promises.stage import Stage


@pytest.fixture
def stage(shop):
    return Stage(shop)
