import json
from typing import Any

from django.core.management.base import CommandError, CommandParser

from agents import traces
from audit.commands import DatabaseCommand


class Command(DatabaseCommand):
    help = "List runs, or print one."

    def add_arguments(self, parser: CommandParser) -> None:
        verbs = parser.add_subparsers(required=True, dest="verb")
        listing = verbs.add_parser("list", help="List every run, oldest first.")
        listing.add_argument("--json", action="store_true")
        showing = verbs.add_parser("show", help="Print a run and its steps as JSON.")
        showing.add_argument("run")

    def handle(self, *args: Any, verb: str, **options: Any) -> None:
        if verb == "list":
            self._list(as_json=options["json"])
        else:
            self._show(options["run"])

    def _list(self, *, as_json: bool) -> None:
        summaries = map(traces.summary, traces.every_run().iterator())
        if as_json:
            self.stdout.write(json.dumps(list(summaries), indent=2))
            return
        for each in summaries:
            self.stdout.write("{id}  {created_at:.19}  {status:<10} {agent}".format_map(each))

    def _show(self, run_id: str) -> None:
        try:
            self.stdout.write(json.dumps(traces.whole(traces.find(run_id)), indent=2))
        except traces.NoSuchRun as error:
            raise CommandError(error) from None
