from collections.abc import Callable
from typing import TypeVar

from pydantic import BaseModel, ConfigDict

from agents.handle import RunHandle
from agents.registry import workflow
from agents.shop import clerk, replies, tickets  # noqa: F401 - importing the clerk registers it
from agents.shop.tools import OrderId, Reason, issue_refund, list_orders, lookup_order
from agents.workflows import WAITING_NOTICE
from approvals.models import State
from approvals.money import Amount

T = TypeVar("T")


class RefundRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    order_id: OrderId | None = None
    reason: Reason | None = None
    amount: Amount | None = None


@workflow("refund-desk", tools=[list_orders, lookup_order, issue_refund], input=RefundRequest)
def refund_desk(run: RunHandle) -> None:
    """Refunds the order that a ticket is about. Needs no model."""
    message = run.receive()
    request = RefundRequest.model_validate(run.input)
    order_id, amount = request.order_id, request.amount
    # With the order given as a field, the fields are the request and the text is only context.
    if order_id is None:
        while not (request.reason or amount or tickets.asks_for_money(message)):
            run.reply(replies.ONLY_REFUNDS)
            message += f"\n{run.receive()}"
        owned = run.call(list_orders).result or []
        order_id = _until_clear(run, message, lambda text: tickets.order_in(text, owned))
        amount = amount or _until_clear(run, message, tickets.amount_in)

    found = run.call(lookup_order, order_id=order_id)
    if found.result is None:
        run.reply(replies.about(found))
        return
    reason = request.reason or tickets.reason_in(message)
    arguments = {"order_id": found.result["order_id"], "reason": reason, "amount": amount}
    refund = run.submit(issue_refund, arguments)
    if refund.status in (State.WAITING, State.APPROVED):
        run.reply(WAITING_NOTICE)
    run.reply(replies.about(run.wait(refund)))


def _until_clear(run: RunHandle, message: str, read: Callable[[str], T]) -> T:
    while True:
        try:
            return read(message)
        except tickets.Unclear as question:
            run.reply(str(question))
            message = run.receive()
