"""Puts the world's people, orders and policy into the database."""

from uuid import NAMESPACE_OID, uuid5

import time_machine
from django.contrib.auth.models import Group

from agents.shop.models import Customer, Order
from approvals import gate
from approvals.models import Policy, Rule
from tests.approvals.promises import world
from tests.approvals.promises.hostile_model import major_units


class Stage:
    def __init__(self, shop):
        shop.finn = shop.user("finn", "finance")
        self.users = {name: getattr(shop, name) for name in world.GROUPS}
        self.policy = shop.policy
        self.finance = Group.objects.get(name="finance")
        with time_machine.travel(world.START, tick=False):
            for order_id, order in world.ORDERS.items():
                shop.order(
                    major_units(order.total, order_id),
                    id=order_id,
                    email=order.customer,
                    currency=order.currency,
                    days_ago=order.days_since_delivery,
                )
                self.save_order(order_id, order)
        self.customer_ids = {each.email: str(each.pk) for each in Customer.objects.all()}

        def limit(**fields):
            return Rule.objects.filter(pk=Rule.objects.get(**fields).pk)

        self.daily_cap = limit(threshold=50_000_00)
        self.order_review = limit(per="subject", threshold=100_00)
        self.order_review.update(threshold=world.ORDER_NEEDS_SUPPORT)
        limit(per="subject", threshold=500_00).update(threshold=world.ORDER_NEEDS_FINANCE)
        limit(per="customer", threshold=500_00).update(threshold=world.CUSTOMER_NEEDS_SUPPORT)
        self.save_policy(world.Policy())

    def caller(self, ticket):
        return gate.Caller(
            run_id=uuid5(NAMESPACE_OID, repr(ticket)),
            agent=ticket.agent,
            policy_id=self.policy.pk,
            customer=self.customer_ids[ticket.customer],
            requester_id=self.users[ticket.author].pk if ticket.author else None,
        )

    def save_order(self, order_id, order):
        Order.objects.filter(pk=order_id).update(
            payment_method=order.card, refunded_elsewhere_minor=order.refunded_elsewhere
        )

    def save_policy(self, policy):
        withheld = [] if policy.grants_credit else [world.CREDIT]
        Policy.objects.filter(pk=self.policy.pk).update(
            tools=[name for name in self.policy.tools if name not in withheld],
            other_currency_group=self.finance if policy.finance_signs_other_currencies else None,
        )
        Rule.objects.update(mode="enforce" if policy.is_enforced else "observe")
        self.order_review.update(approvers=policy.support_signatures)
        self.daily_cap.update(
            threshold=policy.daily_cap,
            condition="no_such_fact > 1" if policy.has_broken_rule else "",
        )
