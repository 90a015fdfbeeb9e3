from django.urls import path

from agents.shop.payments import views

urlpatterns = [
    path("ledger/credit/", views.store_credit, name="store-credit"),
    path("ledger/month/", views.month_end, name="month-end"),
    path("webhooks/stripe/", views.stripe_webhook, name="stripe-webhook"),
]
