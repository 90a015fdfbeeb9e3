from django.conf import settings
from django.template.defaultfilters import pluralize


def messages(count: int) -> str:
    return f"{count:,} message{pluralize(count)}"


def link(path: str) -> str:
    return f"{settings.LINK_BASE}{path}"
