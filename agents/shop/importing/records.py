"""Orders as a file states them, whatever its layout."""

from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from agents.shop.importing.files import Source
from approvals.money import Money

DETAILS = ("status", "payment_id", "payment_method", "tracking_number")


@dataclass(frozen=True, slots=True, kw_only=True)
class OrderRecord:
    """A detail is None when the file has no column for it."""

    line: int
    id: str
    email: str
    customer_name: str
    total_minor: int
    refunded_minor: int
    currency: str
    delivered_at: datetime | None
    status: str | None = None
    payment_id: str | None = None
    payment_method: str | None = None
    tracking_number: str | None = None

    @property
    def total(self) -> Money:
        return Money(self.total_minor, self.currency)

    def public(self) -> dict[str, str | None]:
        delivered_at = self.delivered_at
        return {
            "id": self.id,
            "customer": self.email,
            "total": self.total.decimal,
            "refunded": Money(self.refunded_minor, self.currency).decimal,
            "currency": self.currency,
            "delivered_at": timezone.localtime(delivered_at).isoformat() if delivered_at else None,
        }


@dataclass(frozen=True)
class OrdersFile:
    source: Source
    records: list[OrderRecord]
    ignored_columns: list[str]
