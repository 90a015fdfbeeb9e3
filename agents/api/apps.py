from django.apps import AppConfig


class ApiConfig(AppConfig):
    name = "agents.api"
    verbose_name = "API"
