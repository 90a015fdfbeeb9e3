import logging

from celery import shared_task
from django.utils import timezone

from audit.chain import sealing, verifying
from audit.models import Verification

logger = logging.getLogger(__name__)

# However long the log grows, checking it takes about a hundredth of one thread's time.
_REST_FACTOR = 100


@shared_task(name="audit.seal")
def seal() -> None:
    sealing.seal_or_complain()


@shared_task(name="audit.verify")
def verify() -> None:
    last = Verification.objects.first()
    if last and last.at <= timezone.now() < last.at + last.took * _REST_FACTOR:
        return
    report = verifying.verify()
    report.save()
    for problem in report.problems:
        logger.error("The audit log failed verification. %s", problem)
