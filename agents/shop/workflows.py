from collections.abc import Callable
from typing import TypeVar

from pydantic import BaseModel, ConfigDict

from agents.handle import RunHandle
from agents.registry import workflow
from agents.shop import clerk, replies, tickets  # noqa: F401 - importing the clerk registers it
from agents.shop.tools import ItemIds, OrderId, Reason, issue_refund, list_orders, lookup_order
from agents.tools import hand_off
from agents.workflows import WAITING_NOTICE
from approvals.models import State
from approvals.money import Amount

T = TypeVar("T")


class RefundRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    order_id: OrderId | None = None
    reason: Reason | None = None
    amount: Amount | None = None
    item_ids: ItemIds | None = None


@workflow(
    "refund-desk", tools=[list_orders, lookup_order, issue_refund, hand_off], input=RefundRequest
)
def refund_desk(run: RunHandle) -> None:
    """Refunds the order that a ticket is about, and hands other tickets to a person."""
    message = run.receive()
    request = RefundRequest.model_validate(run.input)
    order_id, amount = request.order_id, request.amount
    # With the order given as a field, the fields are the request and the text is only context.
    if order_id is None:
        if not (request.reason or amount or tickets.asks_for_money(message)):
            _hand_off(run)
            return
        owned = run.call(list_orders).result or []
        order_id = _until_clear(run, message, lambda text: tickets.order_in(text, owned))
        amount = amount or _until_clear(run, message, tickets.amount_in)

    found = run.call(lookup_order, order_id=order_id)
    if found.result is None:
        run.reply(replies.about(found))
        return
    reason = request.reason or tickets.reason_in(message)
    arguments = {"order_id": found.result["order_id"], "reason": reason, "amount": amount}
    refund = run.submit(issue_refund, arguments | {"item_ids": request.item_ids})
    if refund.status in (State.WAITING, State.APPROVED):
        run.reply(WAITING_NOTICE)
    run.reply(replies.about(run.wait(refund)))


def _hand_off(run: RunHandle) -> None:
    case = run.submit(hand_off, {"summary": "This ticket does not ask for a refund."})
    if case.status == State.WAITING:
        run.reply(replies.HANDED_OFF)
    outcome = run.wait(case)
    run.reply(outcome.result["answer"] if outcome.succeeded else replies.ONLY_REFUNDS)


def _until_clear(run: RunHandle, message: str, read: Callable[[str], T]) -> T:
    while True:
        try:
            return read(message)
        except tickets.Unclear as question:
            run.reply(str(question))
            message = run.receive()
