from django.urls import path

from agents.shop import views

urlpatterns = [
    path("tickets/new/", views.new_ticket, name="new-ticket"),
    path("tickets/new/orders/", views.customer_orders, name="customer-orders"),
]
