"""An action settles just as its run parks. No sweep looks at a waiting run, so none may sleep."""

from functools import partial

import pytest

from agents import runner, runs
from agents.models import Agent, Run
from approvals import decisions, execution
from approvals.models import Action
from tests.faults.races import RUN_CHANGE, interrupted
from tests.support.shops import CUSTOMER, fresh

PARKING = rf"{RUN_CHANGE}.* {Run.Status.WAITING} "
STARTING_TO_WAIT = 'INSERT INTO "agents_message" '


def open_ticket(order):
    agent = Agent.objects.get(name="refund-desk")
    return runs.open_ticket(agent, email=CUSTOMER, message="Broken.", input={"order_id": order.pk})


def last_reply(run):
    return run.messages.last().text


def test_a_refund_paid_while_its_run_is_parking_wakes_the_run(shop):
    run = open_ticket(shop.order("40"))

    def pay():
        execution.execute(Action.objects.writes().get().pk)

    interrupted(partial(runner.advance, run.pk), before=PARKING, by=pay)
    shop.work()

    assert fresh(run).status == Run.Status.COMPLETED
    assert "$40.00 has been issued" in last_reply(run)


@pytest.mark.parametrize("moment", [STARTING_TO_WAIT, PARKING], ids=["just before", "during"])
def test_a_rejection_as_its_run_parks_reaches_the_run(shop, moment):
    run = open_ticket(shop.order("150"))

    def reject():
        decisions.reject(Action.objects.writes().get().pk, user=shop.sam, note="Signed for.")

    interrupted(partial(runner.advance, run.pk), before=moment, by=reject)
    shop.work()

    assert fresh(run).status == Run.Status.COMPLETED
    assert "could not approve it" in last_reply(run)
