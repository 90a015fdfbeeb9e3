import logging
from datetime import timedelta

from celery import shared_task
from django.core.cache import cache
from django.utils import timezone

from audit.chain import sealing, verifying
from audit.models import Verification

logger = logging.getLogger(__name__)

# However long the log grows, checking it takes about a hundredth of one thread's time.
_REST_FACTOR = 100
_LONGEST_REST = timedelta(days=1)
_LONGEST_CHECK_SECONDS = 3600
_CHECKING = "audit.verifying"


@shared_task(name="audit.seal")
def seal() -> None:
    sealing.seal_or_complain()


@shared_task(name="audit.verify")
def verify() -> None:
    last = Verification.objects.first()
    if last and last.at <= timezone.now() < last.at + min(last.took * _REST_FACTOR, _LONGEST_REST):
        return
    # A long check outlasts the beat's interval, and must not be joined by others.
    if not cache.add(_CHECKING, True, timeout=_LONGEST_CHECK_SECONDS):
        return
    try:
        report = verifying.verify()
        report.save()
    finally:
        cache.delete(_CHECKING)
    for problem in report.problems:
        logger.error("The audit log failed verification. %s", problem)
