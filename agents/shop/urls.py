from django.urls import path

from agents.shop import order_views, views

urlpatterns = [
    path("orders/", order_views.order_list, name="orders"),
    path("orders/import/", order_views.upload, name="import-orders"),
    path("orders/import/<uuid:pk>/", order_views.preview, name="import-preview"),
    path("tickets/new/", views.new_ticket, name="new-ticket"),
    path("tickets/new/orders/", views.customer_orders, name="customer-orders"),
]
