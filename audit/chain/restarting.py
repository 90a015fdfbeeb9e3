"""A new chain in place of the old, for when the key is lost or changed, or a break is explained."""

from django.db import connection, transaction

from audit import events
from audit.append_only import protect_sql, unprotect_sql
from audit.chain import heads
from audit.chain.heads import Head
from audit.models import Seal, Verification


def restart() -> None:
    """Remove every seal, and say so in the log. The next sealing starts from the first event."""
    table = Seal._meta.db_table
    with transaction.atomic(), connection.cursor() as cursor:
        for statement in unprotect_sql(connection.vendor, table):
            cursor.execute(statement)
        former = Seal.objects.last()
        Seal.objects.all().delete()
        for statement in protect_sql(connection.vendor, table):
            cursor.execute(statement)
        Verification.objects.all().delete()
        events.RESEALED.record(former_head=str(Head.of(former)) if former else "none")
    heads.forget()
