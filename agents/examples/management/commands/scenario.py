import json
from importlib import import_module
from typing import Any

from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import connection

from agents.examples import reports
from agents.examples.stage import Stage

NAMES = ["support-day"]


class Command(BaseCommand):
    help = "Run a scenario in a throwaway database, with a scripted model and reviewer."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", choices=NAMES)
        parser.add_argument("--json", action="store_true")
        modes = parser.add_mutually_exclusive_group()
        modes.add_argument(
            "--ungoverned", action="store_true", help="support-day only: run it with no gate."
        )
        modes.add_argument("--dry-run", action="store_true", help="Judge each call; do nothing.")

    def handle(
        self, *args: Any, name: str, ungoverned: bool, dry_run: bool, **options: Any
    ) -> None:
        if ungoverned and name != "support-day":
            raise CommandError("Only support-day has an ungoverned form.")
        if connection.introspection.table_names():
            raise CommandError("A scenario needs an empty database. Start it with `countersign`.")
        call_command("migrate", verbosity=0)
        module = f"agents.examples.{name.replace('-', '_')}"
        if ungoverned:
            report = import_module(f"{module}.ungoverned").play()
        else:
            stage = Stage(dry_run=dry_run)
            import_module(module).play(stage)
            report = reports.of_runs(stage.runs)
        text = json.dumps(report.as_json(), indent=2) if options["json"] else None
        self.stdout.write(text or "\n".join(report.lines()))
