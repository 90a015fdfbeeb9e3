"""Finding a customer's order, and what is left to refund on it."""

from uuid import UUID

from django.db.models import QuerySet, Sum

from agents.shop.models import Order
from approvals.calls import Refusal
from approvals.models import Action
from approvals.money import Money


def owned_by(customer: str) -> QuerySet[Order]:
    return Order.objects.filter(customer=UUID(customer)) if customer else Order.objects.none()


def find(customer: str, order_id: str) -> Order:
    """Someone else's order and no order at all get the same answer, so ids cannot be probed."""
    mine = owned_by(customer)
    if exact := mine.filter(pk=order_id).first():
        return exact
    alike = [order for order in mine if bare(order.pk) == bare(order_id)]
    if len(alike) != 1:
        raise Refusal("not_found", "This customer has no order with that id.")
    return alike[0]


def bare(order_id: str) -> str:
    """An id as people retype it: in any case, with or without its "#"."""
    return order_id.removeprefix("#").casefold()


def refunds_of(order: Order) -> QuerySet[Action]:
    """Ours that are paid or on their way, by any tool that is assessed as a refund."""
    return Action.objects.spent().filter(subject=order.pk, plan__kind="refund")


def refunded(order: Order) -> Money:
    """Refunds made elsewhere, made here, and still on their way."""
    total = refunds_of(order).aggregate(total=Sum("amount_minor"))["total"] or 0
    return Money(order.refunded_elsewhere_minor + total, order.currency)


def left_after(order: Order, already: Money) -> Money:
    return Money(max(order.total_minor - already.minor, 0), order.currency)
