"""Finding actions and ledger entries by their customer or their order."""

from typing import Any

from django.db.models import Q, QuerySet

from approvals.hooks import hooks

_MOST_ORDERS = 500


def anywhere(text: str) -> Q:
    """Reads every row that it is applied to."""
    return Q(subject__icontains=text) | Q(customer__in=hooks.customers.search(text))


def by_index(text: str, *, latest: QuerySet[Any]) -> Q:
    """Finds a customer or a whole order id at any age, and part of an id among `latest`."""
    partly = latest.filter(subject__icontains=text).order_by().values_list("subject", flat=True)
    subjects = {text, text.upper(), f"#{text}", *partly.distinct()[:_MOST_ORDERS]}
    return Q(subject__in=subjects) | Q(customer__in=hooks.customers.search(text))
