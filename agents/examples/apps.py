from django.apps import AppConfig


class ExamplesConfig(AppConfig):
    """Its tools and workflows load only when a scenario runs, so admin never offers them."""

    name = "agents.examples"
