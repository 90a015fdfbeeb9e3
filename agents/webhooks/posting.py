"""The outbox's carrier for webhooks."""

import json
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.utils import timezone

from agents.webhooks.models import Endpoint
from approvals import outbound
from approvals.outbox.carriers import Refused, Unreachable, Unwanted
from approvals.outbox.models import Delivery

CARRIER = "webhook"
_DOWN_OR_BUSY = {
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.SERVICE_UNAVAILABLE,
    HTTPStatus.GATEWAY_TIMEOUT,
}


def addressed(
    endpoint: Endpoint, kind: str, data: dict[str, Any], *, about: str = "", customer: str = ""
) -> Delivery:
    return Delivery(
        carrier=CARRIER,
        receiver=f"{CARRIER}-{endpoint.pk}",
        recipient=endpoint.name,
        topic=f"{kind} ({about})" if about else kind,
        payload={"type": kind, "timestamp": timezone.now().isoformat(), "data": data},
        customer=customer,
    )


def send(delivery: Delivery) -> None:
    # Read now, so that a mended address or a new secret also serves the messages that wait.
    endpoint_id = delivery.receiver.removeprefix(f"{CARRIER}-")
    endpoint = Endpoint.objects.filter(pk=endpoint_id, is_active=True).first()
    if endpoint is None:
        raise Unwanted("The endpoint was switched off or deleted.")
    try:
        reply = outbound.post(
            endpoint.url,
            json.dumps(delivery.payload).encode(),
            secret=endpoint.secret,
            message_id=str(delivery.pk),
            seconds=settings.DELIVERY_TIMEOUT.total_seconds(),
            max_reply_bytes=None,
        )
    except outbound.OutboundError as error:
        raise Unreachable(str(error)) from None
    if not reply.ok:
        failure = Unreachable if reply.status in _DOWN_OR_BUSY else Refused
        raise failure(f"The endpoint answered with status {reply.status}.")
