import pytest


@pytest.fixture
def shop(committed_shop):
    """Threads see only what is committed."""
    return committed_shop
