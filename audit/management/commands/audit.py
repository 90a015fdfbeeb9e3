from typing import Any

from django.core.management.base import CommandParser

from audit.commands import DatabaseCommand
from audit.export import FORMATS, export
from audit.models import Event


class Command(DatabaseCommand):
    help = "Work with the audit log."

    def add_arguments(self, parser: CommandParser) -> None:
        verbs = parser.add_subparsers(required=True, dest="verb")
        exporting = verbs.add_parser("export", help="Print every event, oldest first.")
        exporting.add_argument("--format", choices=FORMATS, default="jsonl")

    def handle(self, *args: Any, **options: Any) -> None:
        for line in export(Event.objects.all(), options["format"]):
            self.stdout.write(line, ending="")
