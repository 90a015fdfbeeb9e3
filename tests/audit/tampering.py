import io

from django.core.management import CommandError, call_command
from django.db import connection

from audit.append_only import protect_sql, unprotect_sql
from tests.support.shops import APPEND_ONLY_TABLES


def tamper(*statements):
    """Run SQL with the triggers dropped, and put them back, as a careful intruder would."""

    def for_each_table(sql):
        return [each for table in APPEND_ONLY_TABLES for each in sql(connection.vendor, table)]

    connection.check_constraints()  # PostgreSQL alters no table that has checks pending.
    with connection.cursor() as cursor:
        for statement in [*for_each_table(unprotect_sql), *statements]:
            cursor.execute(statement)
        connection.check_constraints()
        for statement in for_each_table(protect_sql):
            cursor.execute(statement)


def audit(*arguments):
    """The command's exit code, and all that it said."""
    out = io.StringIO()
    try:
        call_command("audit", *arguments, stdout=out)
    except CommandError as error:
        return error.returncode, f"{out.getvalue()}{error}"
    return 0, out.getvalue()
