import pytest

from tests.support.installations import Installation, free_port


@pytest.fixture
def refusal(tmp_path):
    """What a command says as it fails. It starts no server, so it needs no services."""

    def run(*arguments, **env):
        done = Installation(tmp_path, **env).run(*arguments, check=False)
        assert done.returncode != 0
        assert "Traceback" not in done.stderr
        return done.stderr

    return run


@pytest.mark.parametrize("seconds", ["4", "soon"])
def test_a_bad_lease_is_named(refusal, seconds):
    said = refusal("demo", COUNTERSIGN_LEASE_SECONDS=seconds)

    assert f"COUNTERSIGN_LEASE_SECONDS is '{seconds}'. Set a whole number, at least 5." in said


def test_a_database_url_of_another_kind_is_named_without_its_password(refusal):
    said = refusal("init", DATABASE_URL="mysql://shop:hunter2@127.0.0.1/shop")

    assert "DATABASE_URL must start with postgres://" in said
    assert "hunter2" not in said


def test_a_database_that_is_down_is_named_without_its_password(refusal):
    said = refusal("serve", DATABASE_URL=f"postgres://shop:hunter2@127.0.0.1:{free_port()}/shop")

    assert "Cannot open the database" in said
    assert "hunter2" not in said


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "postgres://shop:hunter2/more@127.0.0.1/shop"),
        ("REDIS_URL", "http://:hunter2@127.0.0.1/0"),
        ("COUNTERSIGN_TIME_ZONE", "Mars/Base"),
        ("COUNTERSIGN_HOME", __file__),
    ],
    ids=["database", "redis", "time zone", "home"],
)
def test_a_malformed_setting_is_named_without_its_password(refusal, name, value):
    said = refusal("serve", **{name: value})

    assert name in said
    assert "hunter2" not in said


def test_no_worker_without_redis_is_refused(refusal):
    assert "--no-worker needs REDIS_URL" in refusal("demo", "--no-worker")


def test_a_port_that_cannot_exist_is_refused(refusal):
    assert "99999 is not between 0 and 65535" in refusal("demo", "--port", 99999)
