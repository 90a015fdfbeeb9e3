from django.apps import AppConfig


class BackupsConfig(AppConfig):
    name = "config.backups"

    def ready(self) -> None:
        from config.backups import events  # noqa: F401 - declares their wording
