"""The outbox's workers, in the test's own thread."""

from approvals.outbox import sending


def deliver():
    while receivers := sending.ready_receivers():
        for receiver in receivers:
            sending.deliver_to(receiver)
