import pytest

from tests.imports.logs import Importer


@pytest.fixture
def importer(shop, tmp_path):
    return Importer(tmp_path)
