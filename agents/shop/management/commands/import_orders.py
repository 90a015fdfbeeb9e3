import json
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import OperationalError, connection

from agents.shop.importing import plain, saving
from agents.shop.importing.amounts import DECIMAL_MARKS
from agents.shop.importing.dates import DATE_ORDERS
from agents.shop.importing.files import MOST_MEGABYTES
from agents.shop.importing.problems import ImportRefused
from agents.shop.importing.records import OrderRecord, OrdersFile
from audit.commands import database_is_ready, require_database


class Command(BaseCommand):
    help = (
        f"Import orders from a CSV file of up to {MOST_MEGABYTES} MB: all of them or none. "
        f"Columns: {', '.join(plain.REQUIRED)}. Optional: {', '.join(plain.OPTIONAL)}."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--dry-run", action="store_true", help="Check, and change nothing.")
        parser.add_argument("--json", action="store_true", help="Print the orders as read.")
        parser.add_argument("--encoding", default="utf-8", help="Such as cp1252. Default: utf-8.")
        parser.add_argument("--decimal", choices=DECIMAL_MARKS, help="The decimal mark.")
        parser.add_argument("--date-order", choices=DATE_ORDERS, help="How to read 03/04/2026.")

    def handle(self, *args: Any, **options: Any) -> None:
        if not options["dry_run"]:
            require_database()
        try:
            file = plain.read(
                options["file"],
                encoding=options["encoding"],
                decimal=options["decimal"],
                date_order=options["date_order"],
            )
            summary = _rehearse(file) if options["dry_run"] else _save(file)
        except ImportRefused as refusal:
            raise CommandError(f"Nothing was imported.\n{refusal}") from None
        except OperationalError as error:
            raise CommandError(f"Nothing was imported. The database said: {error}") from error
        if file.ignored_columns:
            self.stderr.write(f"Ignored columns: {', '.join(map(repr, file.ignored_columns))}.")
        if options["json"]:
            self._print_json(file.records)
        else:
            self.stdout.write(summary)

    def _print_json(self, records: list[OrderRecord]) -> None:
        self.stdout.write("[")
        for record in records:
            comma = "" if record is records[-1] else ","
            self.stdout.write(f"  {json.dumps(record.public())}{comma}")
        self.stdout.write("]")


def _save(file: OrdersFile) -> str:
    return f"Imported into {_place()}: {_in_words(saving.save(file))}."


def _rehearse(file: OrdersFile) -> str:
    # Asking SQLite would create its file.
    exists = settings.DATABASE_URL or Path(connection.settings_dict["NAME"]).exists()
    if not (exists and database_is_ready()):
        return (
            f"Dry run: the file is sound, with {len(file.records):,} to import. "
            f"It was not compared with stored orders, because {_place()} is not set up."
        )
    return (
        f"Dry run, nothing changed. In {_place()} it would be: {_in_words(saving.preview(file))}."
    )


def _in_words(counts: saving.Counts) -> str:
    orders = (
        f"{counts.created:,} created, {counts.updated:,} updated, {counts.unchanged:,} unchanged"
    )
    renamed = counts.customers_renamed
    return f"{orders}; customers' names changed: {renamed:,}" if renamed else orders


def _place() -> str:
    if not settings.DATABASE_URL:
        return f"the data folder {settings.HOME}"
    # Not the URL itself, which may hold a password.
    database = connection.settings_dict
    return f"the PostgreSQL database {database['NAME']} on {database['HOST'] or 'this machine'}"
