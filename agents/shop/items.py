"""Pricing the items of a refund from our own records, each unit at most once."""

from collections import Counter
from dataclasses import dataclass

from agents.shop import orders
from agents.shop.models import Order
from approvals.calls import Refusal
from approvals.money import Money


@dataclass(frozen=True)
class Selection:
    price: Money
    share: str
    names: str


def refunded_units(order: Order) -> Counter[str]:
    return Counter(item_id for _, plan in orders.refunds_of(order) for item_id in plan["items"])


def select(order: Order, item_ids: list[str]) -> Selection:
    """An id stands for one unit, so it appears twice for two of the same item."""
    lines = {line.item_id: line for line in orders.lines(order_id=order.pk)}
    wanted, gone = Counter(item_ids), refunded_units(order)
    for item_id, units in wanted.items():
        if item_id not in lines:
            known = f"Its items are {', '.join(lines)}." if lines else "It has no items on record."
            raise Refusal("item_not_found", f"Order {order} has no item {item_id}. {known}")
        if units > (left := lines[item_id].quantity - gone[item_id]):
            raise Refusal(
                "item_already_refunded" if gone[item_id] else "exceeds_refundable",
                f"Order {order} has {max(left, 0)} of {lines[item_id]} left to refund.",
            )
    price = sum(lines[item_id].unit_price_minor * units for item_id, units in wanted.items())
    if not price:
        raise Refusal("exceeds_refundable", "Nothing was paid for those items.")
    bought = sum(line.quantity for line in lines.values())
    return Selection(
        price=Money(price, order.currency),
        share=f"{len(item_ids)} of {bought} item{'' if bought == 1 else 's'}",
        names=", ".join(
            f"{units} \N{MULTIPLICATION SIGN} {lines[each]}" for each, units in wanted.items()
        ),
    )
