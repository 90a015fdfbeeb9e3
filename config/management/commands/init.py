import secrets
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser

from approvals.locks import lock_gate, writing
from audit.chain import sealing
from config import installation


class Command(BaseCommand):
    help = "Set up a real, empty installation: first admin, groups, agents and policy."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--username", default="admin", help="The first admin's name.")

    def handle(self, *args: Any, username: str, **options: Any) -> None:
        installation.migrate()
        password = secrets.token_urlsafe(15)
        with writing():
            lock_gate()
            if installation.purpose() == "demo":
                raise CommandError(
                    "This database holds the demo. Choose another COUNTERSIGN_HOME or DATABASE_URL."
                )
            if installation.purpose():
                self.stdout.write("Already set up, and up to date. Run `countersign serve`.")
                return
            admin = User(username=username, is_staff=True, is_superuser=True)
            admin.set_password(password)
            try:
                admin.full_clean()
            except ValidationError as error:
                raise CommandError(f"--username: {' '.join(error.messages)}") from None
            admin.save()
            installation.create("real")
        sealing.seal_or_complain()
        self.stdout.write(
            f"Countersign is set up. The password is shown only this once.\n\n"
            f"  Username  {username}\n  Password  {password}\n\n"
            "Run `countersign serve`. In Admin, add your team to the groups support, finance and\n"
            "auditors: being an admin does not let anyone approve. Then import your orders."
        )
