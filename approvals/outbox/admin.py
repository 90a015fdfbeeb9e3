import json
from typing import cast

from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from approvals.locks import writing
from approvals.outbox import sending, upkeep
from approvals.outbox.models import Delivery
from approvals.outbox.wording import messages
from audit.admin_bases import ReadOnlyAdmin

_SUMMARY = ["created_at", "topic", "recipient", "state", "attempts", "problem", "due_at"]


@admin.register(Delivery)
class DeliveryAdmin(ReadOnlyAdmin[Delivery]):
    list_display = [*_SUMMARY]
    list_filter = ["state", "carrier"]
    search_fields = ["topic", "recipient"]
    ordering = ["-created_at"]
    fields = ["id", *_SUMMARY, "tried_at", "content"]
    actions = ["send_again", "dismiss"]

    def has_repeat_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("outbox.repeat_delivery")

    def content(self, delivery: Delivery) -> str:
        text = json.dumps(delivery.payload, indent=2, ensure_ascii=False)
        return format_html("<pre>{}</pre>", text)

    @admin.action(description="Send again", permissions=["repeat"])
    def send_again(self, request: HttpRequest, deliveries: QuerySet[Delivery]) -> None:
        count = upkeep.send_again(deliveries, user=cast(User, request.user))
        self.message_user(request, f"{messages(count)} will be sent in a moment.")

    @admin.action(description="Dismiss without sending", permissions=["repeat"])
    def dismiss(self, request: HttpRequest, deliveries: QuerySet[Delivery]) -> None:
        count = upkeep.dismiss(deliveries, user=cast(User, request.user))
        self.message_user(request, f"{messages(count)} dismissed.")


def send_tests(tests: list[Delivery]) -> str:
    """Queue these, even for a receiver at rest, and say where an admin will see the result."""
    with writing():
        Delivery.objects.bulk_create(tests)
        sending.wake([each.receiver for each in tests])
    return format_html(
        '{} will be sent in a moment. <a href="{}">The delivery log</a> shows the result.',
        messages(len(tests)),
        reverse("admin:outbox_delivery_changelist"),
    )
