"""An erased customer who comes back gets the same id, or erasure would reset their limits."""

from collections.abc import Iterable
from uuid import UUID

from django.utils.crypto import salted_hmac

from agents.shop.models import Customer

DOMAIN = "@erased.invalid"


def pseudonym(email: str) -> str:
    """Keyed, so that the database alone cannot confirm a guess at the address."""
    if email.endswith(DOMAIN):
        return email
    return salted_hmac("erased customer", email, algorithm="sha256").hexdigest()[:24] + DOMAIN


def erased_among(emails: Iterable[str]) -> dict[str, UUID]:
    addresses = {pseudonym(email): email for email in emails}
    found = Customer.objects.filter(email__in=addresses).values_list("email", "pk")
    return {addresses[stored]: pk for stored, pk in found}


def restore(customer: UUID, *, email: str, name: str = "") -> None:
    Customer.objects.filter(pk=customer).update(email=email, name=name)


def customer_for(email: str) -> UUID:
    """The id for this address, which is added if it is new."""
    known = Customer.objects.filter(email__in=[email, pseudonym(email)])
    ids = dict(known.values_list("email", "pk"))
    if email in ids:
        return ids[email]
    if erased := ids.get(pseudonym(email)):
        restore(erased, email=email)
        return erased
    return Customer.objects.get_or_create(email=email)[0].pk
