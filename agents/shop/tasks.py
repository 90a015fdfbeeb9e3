from celery import shared_task

from agents.shop.payments import reconciliation


@shared_task(name="shop.reconcile")
def reconcile() -> None:
    reconciliation.reconcile()
