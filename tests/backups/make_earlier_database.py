"""Makes earlier-database.zip. From a full clone: python -m tests.backups.make_earlier_database"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

COMMIT = "26780a8"
HERE = Path(__file__).parent
ARCHIVE = HERE / "earlier-database.zip"
_WRITE = f"import runpy; runpy.run_path({str(HERE / 'history.py')!r})['write']()"
_COPY = f"""
from zipfile import ZIP_DEFLATED, ZipFile
from config.backups import archives
with ZipFile({str(ARCHIVE)!r}, "w", ZIP_DEFLATED) as archive:
    archives.write_manifest(archive, archives.write_tables(archive))
"""


def main():
    with tempfile.TemporaryDirectory() as earlier:
        tree = subprocess.check_output(["git", "archive", COMMIT])
        subprocess.run(["tar", "-x", "-C", earlier], input=tree, check=True)
        env = os.environ | {"COUNTERSIGN_HOME": earlier, "DATABASE_URL": "", "REDIS_URL": ""}
        for folder, *arguments in [
            (earlier, "migrate"),
            (earlier, "shell", "--command", _WRITE),
            (HERE.parents[1], "shell", "--command", _COPY),
        ]:
            command = [sys.executable, "manage.py", *arguments, "--verbosity", "0"]
            subprocess.run(command, cwd=folder, env=env, check=True)


if __name__ == "__main__":
    main()
