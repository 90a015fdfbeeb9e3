from django.db import migrations

from audit.append_only import AppendOnly


class Migration(migrations.Migration):
    dependencies = [("approvals", "0001_initial")]

    operations = [
        AppendOnly("approvals_decision"),
        AppendOnly("approvals_ledgerentry"),
        AppendOnly("approvals_ruleset"),
    ]
