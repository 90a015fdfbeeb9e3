"""What a file may change on a stored order, given the refunds on it."""

from datetime import datetime
from uuid import UUID

from django.db.models import Sum

from agents.shop.importing.problems import Problem, Problems
from agents.shop.importing.records import DETAILS, OrderRecord
from agents.shop.models import Order
from agents.shop.orders import REFUND_TOOL
from approvals import ledger
from approvals.models import Action
from approvals.models.actions import OPEN, SPENT
from approvals.money import BadAmount, Money


class Reviser:
    """Reads the books once, so it is right only for as long as the gate's lock is held."""

    def __init__(self, *, exported_at: datetime, problems: Problems) -> None:
        self._problems = problems
        self._paid_by_export = ledger.paid_by_subject(REFUND_TOOL, until=exported_at)
        refunds = Action.objects.spent().filter(tool=REFUND_TOOL)
        self._spent = dict(refunds.values_list("subject").annotate(total=Sum("amount_minor")))
        binding = Action.objects.writes().filter(state__in={*OPEN, *SPENT}, dry_run=False)
        self._bound = set(binding.values_list("subject", flat=True))

    def revised(self, record: OrderRecord, stored: Order | None, customer_id: UUID) -> Order:
        """The order as it should now be. It is fit to save only if no problem was reported."""
        # The file's figure includes the refunds that we had paid when it was written.
        elsewhere = max(record.refunded_minor - self._paid_by_export.get(record.id, 0), 0)
        order = Order(
            id=record.id,
            customer_id=customer_id,
            total_minor=record.total_minor,
            refunded_elsewhere_minor=elsewhere,
            currency=record.currency,
            delivered_at=record.delivered_at,
        )
        for name in DETAILS:
            stated = getattr(record, name)
            setattr(order, name, getattr(stored, name, "") if stated is None else stated)
        if stored:
            order.refunded_elsewhere_minor = max(elsewhere, self._known_elsewhere(record, stored))
            self._check(record, stored, order)
        return order

    def _known_elsewhere(self, record: OrderRecord, stored: Order) -> int:
        if record.currency == stored.currency:
            return stored.refunded_elsewhere_minor
        # A corrected currency keeps the figure, not the minor units: 5.00 becomes 5 yen, not 500.
        known = Money(stored.refunded_elsewhere_minor, stored.currency)
        try:
            return Money.of(known.amount, record.currency).minor
        except BadAmount:
            cause = f"the order has {known} refunded, which is no amount in this currency."
            self._problems.add(Problem(cause, record.line, "currency", record.currency))
            return 0

    def _check(self, record: OrderRecord, stored: Order, order: Order) -> None:
        def report(column: str, value: str, cause: str) -> None:
            self._problems.add(Problem(cause, record.line, column, value))

        same_currency = order.currency == stored.currency
        if order.pk in self._bound:
            because = f"order {order} has a refund or credit that is paid or under way, so its"
            if order.customer_id != stored.customer_id:
                report("customer_email", record.email, f"{because} customer cannot change.")
            if not same_currency:
                report("currency", order.currency, f"{because} currency stays {stored.currency}.")
                return
        if same_currency and order.total_minor >= stored.total_minor:
            # News of a refund made elsewhere is kept even if the order is then over-refunded.
            return
        refunded = order.refunded_elsewhere_minor + self._spent.get(order.pk, 0)
        if order.total_minor < refunded:
            cause = f"is less than the {Money(refunded, order.currency)} already refunded."
            report("total", order.total.decimal, cause)
