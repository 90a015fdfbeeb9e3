import os
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from django.apps.registry import Apps
from django.conf import settings
from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError, CommandParser

from approvals.locks import writing
from audit.chain.heads import Head
from audit.chain.verifying import verify
from audit.commands import database_is_ready
from config.backups import archives
from config.backups.archives import CannotRestore, Manifest


class Command(BaseCommand):
    help = "Fill an empty database, of either kind, from a backup. It starts paused and reconciled."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--move",
            action="store_true",
            help="The old installation was paused for this backup, and has sent nothing since.",
        )

    def handle(self, *args: Any, file: Path, move: bool, **options: Any) -> None:
        database_is_ready()  # Says so if it cannot be opened.
        try:
            with ZipFile(file) as archive:
                manifest = archives.read_manifest(archive)
                _refuse_what_cannot_work(manifest, move=move)
                apps = archives.build_schema(manifest)
                with writing():
                    archives.read_tables(archive, manifest, apps)
                    _pause(apps)
                    _install_audit_key(manifest.audit_key)
        except CannotRestore as error:
            raise CommandError(f"Nothing was restored. {error}") from None
        except OSError as error:
            raise CommandError(f"Nothing was restored. {error}.") from None
        except (BadZipFile, KeyError, ValueError, EOFError, zlib.error):
            raise CommandError(
                f"Nothing was restored. {file} is damaged, or is not from `countersign backup`."
            ) from None
        self.stdout.write(f"Restored {sum(manifest.rows.values()):,} rows.")
        try:
            call_command("after_restore", move=move, stdout=self.stdout)
        except CommandError as error:
            raise CommandError(f"{error} Then run `countersign audit verify`.") from None
        head = Head.parse(manifest.audit_head) if manifest.audit_head else None
        if problems := verify(head).problems:
            raise CommandError("\n".join(["Restored, but the audit proof fails.", *problems]))
        self.stdout.write("The audit proof is intact.")


def _refuse_what_cannot_work(manifest: Manifest, *, move: bool) -> None:
    if move and not manifest.was_paused:
        raise CannotRestore("--move needs a backup taken while everything was paused.")
    given = os.environ.get("COUNTERSIGN_AUDIT_KEY", "").strip()
    if not (given or manifest.audit_key):
        raise CannotRestore("Set COUNTERSIGN_AUDIT_KEY as it was when the backup was taken.")
    if given and manifest.audit_key not in ("", given):
        raise CannotRestore("The backup has its own audit key. Unset COUNTERSIGN_AUDIT_KEY.")


def _pause(apps: Apps) -> None:
    """In the transaction of the rows, so that no crash can leave them ready to pay."""
    apps.get_model("approvals", "Pause").objects.get_or_create(agent="")
    # A worker looks for a pause only if the call was attempted before, as these may have been.
    released = apps.get_model("approvals", "Action").objects.filter(state="released")
    released.filter(read_only=False, attempts=0).update(attempts=1)


def _install_audit_key(key: str) -> None:
    if key in ("", settings.AUDIT_KEY):
        return
    # A new data folder's key, made as this command started, has sealed nothing.
    if settings.AUDIT_HEAD_FILE.exists():
        raise CannotRestore(f"{settings.HOME} belongs to another installation. Use a new folder.")
    (settings.HOME / "audit-key").write_text(key)
    settings.AUDIT_KEY = key
