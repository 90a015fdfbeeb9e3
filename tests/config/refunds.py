"""The demo's requests, watched from outside through a running installation's database."""

from dataclasses import dataclass
from uuid import UUID

from tests.support.installations import Installation, until


@dataclass(frozen=True)
class Refund:
    installation: Installation
    id: UUID
    order: str
    amount_minor: int

    def state(self):
        return self._only("SELECT state FROM approvals_action WHERE id = '{id}'")

    def events(self):
        return self._all("SELECT kind FROM audit_event WHERE action_id = '{id}' ORDER BY id")

    def provider(self):
        return self._all("SELECT amount_minor FROM shop_sandboxpayment WHERE \"order\" = '{order}'")

    def ledger(self):
        return self._all("SELECT amount_minor FROM approvals_ledgerentry WHERE subject = '{order}'")

    def run_status(self):
        return self._only(
            "SELECT status FROM agents_run"
            " WHERE id = (SELECT run_id FROM approvals_action WHERE id = '{id}')"
        )

    def check_it_ends_paid_once(self):
        until(lambda: self.run_status() == "completed", what=f"the run for {self.order} to finish")
        assert self.state() == "succeeded"
        assert self.provider() == [self.amount_minor], self.provider()
        assert self.ledger() == [self.amount_minor], self.ledger()

    def _all(self, query):
        rows = self.installation.sql(query.format(id=self.id.hex, order=self.order))
        return [value for (value,) in rows]

    def _only(self, query):
        [value] = self._all(query)
        return value


def waiting_refunds(installation):
    """Each is for an order of its own, and fran's signature releases it."""
    rows = installation.sql(
        "SELECT id, subject, amount_minor FROM approvals_action"
        " WHERE state = 'waiting' AND agent = 'refund-desk' ORDER BY subject"
    )
    return [Refund(installation, UUID(str(key)), *rest) for key, *rest in rows]
