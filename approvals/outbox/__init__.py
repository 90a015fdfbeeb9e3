"""Everything that is sent to people and systems: saved with its cause, then sent by a worker."""
