"""Workers that a wire has stopped. Each wakes at the worst time: once its work is another's."""

import os
import signal
import time
from collections import Counter
from contextlib import suppress

from tests.faults.drill.rounds import LEASE_SECONDS
from tests.faults.drill.wires import Wire

FREEZES = [Wire.FREEZE_BEFORE_PAYING, Wire.FREEZE_IN_RESULT]


class Freezes:
    def __init__(self, fleet):
        self.struck = Counter()
        self._fleet, self._first_seen, self._thawed = fleet, {}, set()

    def frozen(self):
        tripped = {(wire, *each) for wire in FREEZES for each in self._fleet.wires.tripped(wire)}
        return tripped - self._thawed

    def thaw_the_overtaken(self):
        for freeze in self.frozen():
            wire, pid, key = freeze
            [now] = self._fleet.rows(
                "SELECT attempts, lease_ends_at, due_at FROM approvals_action WHERE id = %s", key
            )
            since, attempts = self._first_seen.setdefault(freeze, (time.monotonic(), now.attempts))
            is_overtaken = not now.lease_ends_at and (now.attempts > attempts or not now.due_at)
            if is_overtaken and time.monotonic() > since + LEASE_SECONDS:
                self._thawed.add(freeze)
                self.struck[wire] += self._wake(pid)

    def _wake(self, pid):
        """False if another fault has killed it since, in which case the pid is no longer ours."""
        with suppress(ProcessLookupError):
            if os.getpgid(pid) in {each.pid for each in self._fleet.processes.values()}:
                os.kill(pid, signal.SIGCONT)
                return True
        return False
