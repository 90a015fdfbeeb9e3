from django.contrib import admin
from django.forms import ModelForm
from django.http import HttpRequest

from agents.shop import mailbox
from agents.shop.models import Customer, Email, Order, SandboxPayment
from audit.admin_bases import ReadOnlyAdmin


@admin.register(Customer)
class CustomerAdmin(ReadOnlyAdmin[Customer]):
    list_display = ["email", "name"]
    search_fields = ["email", "name"]
    ordering = ["email"]


@admin.register(Order)
class OrderAdmin(ReadOnlyAdmin[Order]):
    """Orders change only by import, which checks them against the refunds under way."""

    list_display = ["id", "customer", "total", "delivered_at", "status", "payment_method"]
    search_fields = ["id", "customer__email"]


@admin.register(Email)
class EmailAdmin(admin.ModelAdmin[Email]):
    list_display = ["subject", "customer", "received_at"]
    autocomplete_fields = ["customer"]

    def save_model(
        self, request: HttpRequest, obj: Email, form: ModelForm[Email], change: bool
    ) -> None:
        mailbox.deliver(obj)


@admin.register(SandboxPayment)
class SandboxPaymentAdmin(ReadOnlyAdmin[SandboxPayment]):
    list_display = ["reference", "kind", "order", "money", "key", "created_at"]
