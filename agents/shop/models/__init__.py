from agents.shop.models.orders import Customer, Email, Order, OrderLine
from agents.shop.models.payments import (
    PaymentSettings,
    Reconciliation,
    SandboxPayment,
    StripeRefund,
)

__all__ = [
    "Customer",
    "Email",
    "Order",
    "OrderLine",
    "PaymentSettings",
    "Reconciliation",
    "SandboxPayment",
    "StripeRefund",
]
