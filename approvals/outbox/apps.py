from django.apps import AppConfig


class OutboxConfig(AppConfig):
    name = "approvals.outbox"

    def ready(self) -> None:
        from approvals.hooks import hooks
        from approvals.outbox import attention, upkeep

        hooks.stuck.append(attention.StuckDeliveries())
        hooks.erasers.append(upkeep.erase)
