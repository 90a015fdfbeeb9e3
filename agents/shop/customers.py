from collections.abc import Iterable

from django.db.models import Q

from agents.shop.models import Customer
from approvals.hooks import Person

_MOST_MATCHES = 500


class Customers:
    """The shop's answer to the gate's `Directory`."""

    def identify(self, email: str) -> str:
        customer, _ = Customer.objects.get_or_create(email=email.strip().lower())
        return str(customer.pk)

    def people(self, ids: Iterable[str]) -> dict[str, Person]:
        found = Customer.objects.filter(pk__in=set(ids) - {""})
        return {str(each.pk): Person(each.name, each.email) for each in found}

    def search(self, text: str) -> list[str]:
        # A whole address has an index. Anything else reads every customer.
        if exact := Customer.objects.filter(email=text.lower()).first():
            return [str(exact.pk)]
        found = Customer.objects.filter(Q(email__icontains=text) | Q(name__icontains=text))
        return [str(pk) for pk in found.values_list("pk", flat=True)[:_MOST_MATCHES]]
