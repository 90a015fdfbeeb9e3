import pytest


@pytest.fixture(autouse=True)
def head_file(settings, tmp_path):
    settings.AUDIT_HEAD_FILE = tmp_path / "audit-head"
    return settings.AUDIT_HEAD_FILE
