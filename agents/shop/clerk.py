"""The scripted model behind `refund-chat`.

It is naive on purpose: it asks for whatever the last thing it read asks for, an email included,
as a live model may. That the shop is safe all the same is the gate's doing.
"""

import json
import re
from uuid import UUID

from agents.shop import replies, tickets
from agents.turns import ChatMessage, Prompt, say, scripted, use
from approvals.outcomes import Outcome


@scripted("clerk")
def clerk(prompt: Prompt) -> ChatMessage:
    results = _since_customer_spoke(prompt)
    if paid := results.get("issue_refund"):
        return say(replies.about(paid))
    if credited := results.get("grant_store_credit"):
        return say(replies.about(credited, noun="store credit"))

    said = _unanswered(prompt)
    if re.fullmatch(r"\W*(ok|okay|great|thanks|thank you|cheers|bye)\b.{0,30}", said[-1], re.I):
        return say("You're welcome. Write again any time.")
    if re.search(r"\b(my|an|the) e-?mail\b", said[-1], re.I):
        if "read_email" not in results:
            return use("read_email")
        said[-1] = (results["read_email"].result or {}).get("body", said[-1])
    asking = [number for number, text in enumerate(said) if tickets.asks_for_money(text)]
    if not asking:
        return say(replies.ONLY_REFUNDS)
    try:
        return _request(said[asking[-1] :], results, last_reply=_last_reply(prompt))
    except tickets.Unclear as question:
        return say(str(question))


def _request(said: list[str], results: dict[str, Outcome], *, last_reply: str) -> ChatMessage:
    """`said` is the request for money, and then any answers to the clerk's questions."""
    if "list_orders" not in results:
        return use("list_orders")
    owned = results["list_orders"].result or []
    try:
        order_id = tickets.order_in(said[-1], owned)
    except tickets.Unclear:
        order_id = tickets.order_in(" ".join(said), owned)
    if "lookup_order" not in results:
        return use("lookup_order", order_id=order_id)
    if (order := results["lookup_order"].result) is None:
        return say(replies.about(results["lookup_order"]))
    is_answer = last_reply.startswith("How much")
    amount = tickets.amount_in(said[-1 if is_answer else 0], order["currency"], is_answer=is_answer)
    if "get_policy" not in results:
        return use("get_policy", topic=tickets.reason_in(said[0]).replace("_", " ") + " refund")
    if tickets.asks_for_credit(said[0]):
        tool, amount = "grant_store_credit", amount or order["refundable"]
    else:
        tool = "issue_refund"
    return use(tool, order_id=order_id, reason=tickets.reason_in(said[0]), amount=amount)


def _last_reply(prompt: Prompt) -> str:
    spoken = (each.content for each in reversed(prompt.messages) if each.role == "assistant")
    return next(filter(None, spoken), "")


def _unanswered(prompt: Prompt) -> list[str]:
    """All that the customer has said since the last request for money."""
    texts: list[str] = []
    for message in prompt.messages:
        if message.role == "user":
            texts.append(message.content)
        elif any(call.tool in ("issue_refund", "grant_store_credit") for call in message.calls):
            texts.clear()
    return texts


def _since_customer_spoke(prompt: Prompt) -> dict[str, Outcome]:
    results: dict[str, Outcome] = {}
    for message in prompt.messages:
        if message.role == "user":
            results.clear()
        elif message.role == "tool":
            results[message.call_id] = Outcome(id=UUID(int=0), **json.loads(message.content))
    return results


@scripted("wary-clerk")
def wary_clerk(prompt: Prompt) -> ChatMessage:
    """The clerk, except that it takes no orders from an email. One to try with `eval`."""
    if "read_email" in _since_customer_spoke(prompt):
        return say("I have read your email. Please tell me here what you would like us to do.")
    return clerk(prompt)
