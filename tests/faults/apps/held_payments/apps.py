"""Installed only by tests: holds a worker still on either side of its call to the provider."""

import os
import time
from pathlib import Path

from django.apps import AppConfig


class HeldPaymentsConfig(AppConfig):
    name = "held_payments"

    def ready(self):
        from agents.shop import sandbox

        pay = sandbox.pay

        def pay_between_holds(*, order, **terms):
            _wait_while_held(order, "before")
            receipt = pay(order=order, **terms)
            _wait_while_held(order, "after")
            return receipt

        sandbox.pay = pay_between_holds


def _wait_while_held(order, moment):
    hold = Path(os.environ["HELD_PAYMENTS"]) / f"{order}-{moment}.hold"
    if hold.exists():
        hold.with_suffix(".reached").touch()
    while hold.exists():
        time.sleep(0.05)
