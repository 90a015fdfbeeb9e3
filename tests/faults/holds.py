"""The test's side of the `held_payments` app."""

from pathlib import Path

from tests.support.installations import Installation, until


def installation_with_holds(folder):
    return Installation(
        folder,
        COUNTERSIGN_APPS="held_payments",
        PYTHONPATH=str(Path(__file__).with_name("apps")),
        HELD_PAYMENTS=str(folder),
    )


class Hold:
    """Stops whoever pays `refund`, "before" or "after" the provider does."""

    def __init__(self, refund, moment):
        self._file = refund.installation.folder / f"{refund.order}-{moment}.hold"
        self._file.touch()

    def wait_for_worker(self):
        until(self._file.with_suffix(".reached").exists, what=f"a worker at {self._file.stem}")

    def lift(self):
        self._file.unlink()
