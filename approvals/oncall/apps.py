from django.apps import AppConfig


class OnCallConfig(AppConfig):
    name = "approvals.oncall"
    verbose_name = "On call"

    def ready(self) -> None:
        from approvals.oncall import chat, mail
        from approvals.outbox.carriers import CARRIERS

        CARRIERS[mail.CARRIER] = mail.send
        CARRIERS[chat.CARRIER] = chat.send
