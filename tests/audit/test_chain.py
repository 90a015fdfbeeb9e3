import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from uuid import UUID

import pytest
from django.db import connection, transaction

from audit import tasks
from audit.chain import heads, sealing
from audit.chain.heads import Head
from audit.chain.verifying import verify
from audit.models import Event, Seal
from tests.audit.tampering import audit, tamper


def event(**fields):
    return Event.objects.create(**{"kind": "test.happened", "by": "system"} | fields)


@pytest.fixture
def seal(db, django_capture_on_commit_callbacks):
    def sealed():
        with django_capture_on_commit_callbacks(execute=True):
            return sealing.seal()

    return sealed


@pytest.fixture
def log(seal):
    """Events 1 to 10 without 5, under three seals: 1 to 3, 4 to 7, and 8 to 10."""
    for ids in [(1, 2, 3), (4, 6, 7), (8, 9, 10)]:
        for number in ids:
            event(id=number, data={"amount": f"{number}.00"})
        seal()


def test_an_untouched_log_verifies(log):
    head = Head.of(Seal.objects.last())
    assert audit("verify") == (
        0,
        f"The audit log is intact: 9 events under 3 seals.\nHead: {head}\n",
    )


@pytest.mark.parametrize(
    "change",
    [
        "at = '2020-01-01 00:00:00'",
        "kind = 'test.other'",
        "\"by\" = 'agent'",
        "user_id = (SELECT max(id) FROM auth_user)",
        "roles = '[\"finance\"]'",
        "agent = 'x'",
        f"run_id = '{'1' * 32}'",
        f"action_id = '{'1' * 32}'",
        "customer = 'x'",
        "subject = 'x'",
        "routine = true",
        'data = \'{"amount": "6.01"}\'',
    ],
)
def test_an_edit_to_any_column_names_the_event(log, admin_user, change):
    tamper(f"UPDATE audit_event SET {change} WHERE id = 6")
    assert verify().problems == ["Event 6 was changed or reordered (seal 2)."]


def test_the_chain_covers_every_column():
    """A new column needs a place in the digest that leaves older events' digests as they are."""
    assert len(Event._meta.concrete_fields) == 13


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("DELETE FROM audit_event WHERE id = 1", "Event 1 was deleted"),
        ("DELETE FROM audit_event WHERE id > 8", "Events 9 to 10 were deleted"),
        ("DELETE FROM audit_event", "Events 1 to 3 were deleted"),
        (
            "UPDATE audit_event SET id = -id WHERE id IN (2, 3);"
            "UPDATE audit_event SET id = 5 + id WHERE id < 0",
            "Events 2 to 3 were changed or reordered",
        ),
        ("UPDATE audit_event SET id = 99 WHERE id = 9", "Event 9 was deleted"),
        ("DELETE FROM audit_seal WHERE number = 1", "Seal 1 was deleted"),
        ("DELETE FROM audit_seal WHERE number = 2", "Seal 2 was deleted"),
        ("DELETE FROM audit_seal WHERE number = 3", "ends at seal 2 and event 7"),
        ("DELETE FROM audit_seal; DELETE FROM audit_event", "the chain is empty"),
        (
            "DELETE FROM audit_seal WHERE number = 3; DELETE FROM audit_event WHERE id > 7",
            "names seal 3 and event 10, but the chain ends at seal 2 and event 7",
        ),
        *(
            (f"UPDATE audit_seal SET {change} WHERE number = 2", "Seal 2, after event 3, was")
            for change in [
                "spans = '[[4, 4]]'",
                "gaps = '[[5, 5, []]]'",
                "last_id = 6",
                "marks = 'x'",
                "at = '2020-01-01 00:00:00'",
                "digest = 'x'",
                "key_id = 'x'",
            ]
        ),
    ],
)
def test_tampering_fails_and_names_the_place(log, sql, said):
    tamper(*sql.split(";"))
    code, output = audit("verify")
    assert code == 1
    assert said in output


@pytest.mark.parametrize("number", [5, 0, -3])
def test_a_row_forged_into_an_old_gap_is_never_sealed(log, seal, number):
    event(id=number)
    event(id=11)
    seal()
    [problem] = verify().problems
    assert problem.startswith(f"Event {number} was inserted afterwards")


def test_sealing_on_does_not_cover_up_a_truncation(log, seal):
    tamper("DELETE FROM audit_seal WHERE number = 3", "DELETE FROM audit_event WHERE id > 7")
    for number in (11, 12):
        event(id=number)
        seal()
    assert "cut off and sealed again" in audit("verify")[1]
    assert audit("head")[0] == 1


def test_a_head_kept_elsewhere_shows_truncation_when_the_data_folder_was_reached_too(log, seal):
    head = audit("head")[1]
    event(id=11)
    seal()
    assert audit("verify", "--head", head)[0] == 0
    tamper("DELETE FROM audit_seal WHERE number > 2", "DELETE FROM audit_event WHERE id > 7")
    heads.forget()
    assert audit("verify")[0] == 0
    code, output = audit("verify", "--head", head)
    assert code == 1
    assert "truncated: the head given names seal 3 and event 10" in output


def test_something_that_is_not_a_head_is_refused(log):
    assert "SEAL:EVENT:DIGEST" in audit("verify", "--head", "3:10:abc")[1]


def test_the_wrong_key_is_called_that_and_seals_nothing(log, settings, caplog):
    settings.AUDIT_KEY = "another key, of thirty-two or more characters"
    event(id=11)
    tasks.seal()
    code, output = audit("verify")
    assert (code, Seal.objects.count()) == (1, 3)
    assert output.startswith("Wrong key: seal 1 was made with")
    assert "broken" not in output
    assert "Wrong key" in caplog.text


def test_verifying_seals_the_newest_events_unless_it_may_only_read(log):
    event(id=11)
    assert "not sealed yet: 1." in audit("verify", "--read-only")[1]
    assert "sealed just now: 1." in audit("verify")[1]
    assert verify().events == 10


def test_a_backlog_is_sealed_over_several_turns(db, monkeypatch):
    monkeypatch.setattr(sealing, "EVENTS_A_SEAL", 2)
    for _ in range(25):
        event()
    for sealed in (20, 25):
        tasks.seal()
        report = verify()
        assert (report.events, report.problems) == (sealed, [])


def test_with_nothing_new_sealing_only_reads(log, django_assert_num_queries):
    with django_assert_num_queries(2):
        tasks.seal()


def test_the_digest_is_the_same_on_every_database_and_in_every_release(db, settings, clock):
    settings.AUDIT_KEY = "k" * 32
    clock.move_to(datetime(2026, 3, 1, 12, tzinfo=UTC))
    awkward = {"zz": [1e16, -0.0, 1.5e-7, 1e300, 2**70], "a": {"é😀": None, "b": '\n"\\'}}
    event(id=1, roles=["support"], run_id=UUID(int=7), subject="Größe", data=awkward)
    event(id=3, at=datetime(2026, 3, 1, 0, 0, 0, 120000, UTC), routine=True, action_id=UUID(int=9))
    assert (
        sealing.seal().digest == "0aa47a02d25f3878eb16f300f207339dc4b128bb7dbaa1d7312921426b430140"
    )


@contextmanager
def slow_transaction(*, commits):
    """An event whose id is drawn on entry, and whose transaction ends on exit."""
    drawn, leave, made = threading.Event(), threading.Event(), []

    def write():
        with transaction.atomic():
            made.append(event())
            drawn.set()
            leave.wait(30)
            transaction.set_rollback(not commits)
        connection.close()

    thread = threading.Thread(target=write)
    thread.start()
    assert drawn.wait(30)
    try:
        yield made[0]
    finally:
        leave.set()
        thread.join()


@pytest.mark.services
def test_a_slow_transaction_is_neither_missed_nor_waited_for(transactional_db):
    with slow_transaction(commits=True) as slow:
        for _ in range(3):
            quick = event()
            assert sealing.seal().ids == [quick.pk]
        assert verify().problems == []
    assert verify().problems == []
    newest = sealing.seal()
    assert (newest.ids, newest.gaps) == ([slow.pk], [])
    assert (verify().events, verify().problems) == (4, [])
    tamper(f"DELETE FROM audit_event WHERE id = {slow.pk}")
    assert verify().problems == [f"Event {slow.pk} was deleted (seal 4)."]


@pytest.mark.services
def test_the_gap_left_by_a_rollback_closes_though_others_are_writing(transactional_db):
    with slow_transaction(commits=False) as lost:
        event()
        assert sealing.seal().awaits(lost.pk)
    with slow_transaction(commits=True):
        assert not sealing.seal().awaits(lost.pk)
    event(id=lost.pk)
    sealing.seal()
    assert verify().problems == [f"Event {lost.pk} was inserted afterwards (seal 2)."]


def test_racing_writers_sealers_and_verifiers_raise_no_alarm(transactional_db):
    problems = []

    def write():
        for number in range(30):
            with transaction.atomic():
                event(), event()
                transaction.set_rollback(number % 3 == 0)

    def check():
        for _ in range(15):
            sealing.seal()
            problems.extend(verify().problems)

    def closing(job):
        try:
            job()
        except Exception as error:  # noqa: BLE001
            problems.append(error)
        connection.close()

    threads = [threading.Thread(target=closing, args=[job]) for job in [write] * 3 + [check] * 2]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    sealing.seal()
    report = verify()
    assert (report.events, problems + report.problems) == (120, [])
