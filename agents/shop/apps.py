from importlib import import_module

from django.apps import AppConfig


class ShopConfig(AppConfig):
    name = "agents.shop"

    def ready(self) -> None:
        from agents.shop.customers import Customers
        from agents.shop.payments.reconciliation import Disagreements
        from approvals.hooks import hooks

        import_module("agents.shop.payments.admin")
        hooks.directory = Customers()
        hooks.stuck.append(Disagreements())
