from datetime import timedelta

from django.contrib.auth.models import Group, User
from django.core.management import BaseCommand, call_command

from approvals.models import Rule
from tests.faults.drill.workload import GROUPS, MOST_FOR_A_CUSTOMER


class Command(BaseCommand):
    help = "Set up a real installation for the drill in one process, and write its API keys."

    def add_arguments(self, parser):
        parser.add_argument("password")
        parser.add_argument("daily_cap", type=int)

    def handle(self, *args, password, daily_cap, **options):
        call_command("init")
        call_command("import_orders", "orders.csv")
        for name, group in GROUPS.items():
            user = User.objects.create_user(name, password=password)
            user.groups.add(Group.objects.get(name=group))
        cap = Rule.objects.get(outcome="deny", measure="sum")
        cap.threshold = daily_cap
        cap.save()
        Rule.objects.create(
            policy=cap.policy,
            tools=["issue_refund"],
            measure="count",
            threshold=MOST_FOR_A_CUSTOMER,
            span="window",
            window=timedelta(days=1),
            per="customer",
            outcome="deny",
        )
        for agent in ("refund-desk", "storefront"):
            with open(f"{agent}.key", "w") as key:  # noqa: PTH123
                call_command("apikey", agent, stdout=key)
