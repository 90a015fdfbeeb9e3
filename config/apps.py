from typing import TYPE_CHECKING, Any

from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in

if TYPE_CHECKING:
    from django.contrib.auth.models import User


class ProjectConfig(AppConfig):
    name = "config"

    def ready(self) -> None:
        user_logged_in.connect(_log_sign_in)


def _log_sign_in(*, user: "User", **kwargs: Any) -> None:
    from config import events

    events.SIGNED_IN.record(user=user)
