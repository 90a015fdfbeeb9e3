from django.contrib import admin
from django.http import HttpRequest

from agents.shop.models import PaymentSettings, StripeRefund
from agents.shop.payments import plans
from audit.admin_bases import AuditedAdmin, ReadOnlyAdmin


@admin.register(PaymentSettings)
class PaymentSettingsAdmin(AuditedAdmin[PaymentSettings]):
    list_display = ["__str__", "stripe", "fallback"]
    fields = ["stripe", "fallback"]
    readonly_fields = ["stripe"]
    radio_fields = {"fallback": admin.VERTICAL}

    def stripe(self, shop: PaymentSettings) -> str:
        if key := plans.stripe_key(shop):
            return "Live" if plans.is_live(key) else "Test mode"
        return "Not connected: set STRIPE_API_KEY on the server"

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(
        self, request: HttpRequest, obj: PaymentSettings | None = None
    ) -> bool:
        return False


@admin.register(StripeRefund)
class StripeRefundAdmin(ReadOnlyAdmin[StripeRefund]):
    list_display = ["id", "charge", "money", "status", "action_id", "created_at"]
    search_fields = ["=id", "=charge"]
    ordering = ["-created_at"]
