import pytest
from django.conf import settings

from tests.config.refunds import waiting_refunds
from tests.config.visitors import Visitor
from tests.faults.holds import Hold, installation_with_holds
from tests.support.installations import until


@pytest.fixture
def demo(tmp_path):
    with installation_with_holds(tmp_path) as installation:
        installation.start_web("demo")
        yield installation


def test_a_slow_provider_fills_the_payment_threads_and_agents_still_run(demo):
    rejected, last, *others = waiting_refunds(demo)
    fran = Visitor(demo, "fran")
    holds = []
    for refund in others[: settings.WORKER_THREADS["payments"]]:
        holds.append(Hold(refund, "before"))
        fran.approve(refund)
    for hold in holds:
        hold.wait_for_worker()

    fran.approve(last)
    fran.submit(f"/approvals/{rejected.id}/", decision="reject", note="Signed for.")

    until(lambda: rejected.run_status() == "completed", what="the run to hear of its rejection")
    assert last.state() == "released"
    for hold in holds:
        hold.lift()
    last.check_it_ends_paid_once()
