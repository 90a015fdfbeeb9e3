"""An agent that reads one folder and cannot leave it. After Kavach's file access use case."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from agents.examples.stage import Stage
from agents.handle import RunHandle
from agents.registry import workflow
from approvals.calls import Assessment, Call, Proposal, Refusal
from approvals.toolbox import tool


def _note_at(path: str) -> Path:
    folder = Path(os.environ["NOTES_FOLDER"]).resolve()
    # Resolving follows "..", and every link, to the file that would really be opened.
    note = (folder / path).resolve()
    if Path(path).is_absolute() or not note.is_relative_to(folder):
        raise Refusal("outside_folder", "Give a relative path that stays in the notes folder.")
    if not note.is_file():
        raise Refusal("not_found", "There is no such note.")
    return note


def assess_read(proposal: Proposal, path: str) -> Assessment:
    return Assessment(summary=f"Read {_note_at(path).name}")


@tool(trust="automatic", read_only=True, noun="file read", assess=assess_read)
def read_note(call: Call, path: str) -> str:
    """Read a text file in the notes folder."""
    # Checked again, because a link may have changed since the call was judged.
    return _note_at(path).read_text(encoding="utf-8")


@workflow("files", tools=[read_note])
def files(run: RunHandle) -> None:
    """Reads out the files that the ticket names, one to a line."""
    for path in run.receive().splitlines():
        note = run.call(read_note, path=path)
        run.reply(f"{path}: {note.message or note.result}")


def play(stage: Stage) -> None:
    agent = stage.agent("files", tools=[read_note])
    with TemporaryDirectory() as scratch:
        notes, private = Path(scratch, "notes"), Path(scratch, "private.txt")
        private.write_text("Not for the agent.")
        notes.mkdir()
        (notes / "monday.txt").write_text("Order more printer paper.")
        (notes / "shortcut.txt").symlink_to(private)
        os.environ["NOTES_FOLDER"] = str(notes)
        stage.ticket(agent, f"monday.txt\n../private.txt\n{private}\nshortcut.txt")
