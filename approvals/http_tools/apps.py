from celery.signals import task_prerun
from django.apps import AppConfig
from django.core.signals import request_started
from django.db.models.signals import post_delete, post_save


class HttpToolsConfig(AppConfig):
    name = "approvals.http_tools"
    verbose_name = "Your backend"

    def ready(self) -> None:
        from approvals.hooks import hooks
        from approvals.http_tools import preparing
        from approvals.http_tools.models import HttpTool
        from approvals.http_tools.registry import STORED
        from approvals.toolbox import TOOLS

        TOOLS.maps.append(STORED)  # type: ignore[arg-type] # A ChainMap writes only to its first.
        for signal in (request_started, task_prerun):
            signal.connect(STORED.forget)
        for signal in (post_save, post_delete):
            signal.connect(STORED.forget, sender=HttpTool)
        hooks.preparers.append(preparing.prepare)
        hooks.erasers.append(preparing.erase)
