from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "config.accounts"

    def ready(self) -> None:
        from config.accounts import receivers  # noqa: F401 - connects them
