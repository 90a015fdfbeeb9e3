from datetime import datetime, timedelta

from babel.dates import format_timedelta
from django import template
from django.utils import timezone

from approvals.models import Pause
from approvals.money import format_cost

register = template.Library()
register.filter("cost", format_cost)


@register.filter
def time_left(deadline: datetime) -> str:
    left = deadline - timezone.now()
    if left <= timedelta():
        return "Overdue"
    return f"{format_timedelta(left, threshold=1.5, format='short', locale='en')} left"


@register.filter
def is_soon(deadline: datetime) -> bool:
    return deadline - timezone.now() < timedelta(hours=1)


@register.simple_tag
def pauses() -> list[Pause]:
    return list(Pause.objects.select_related("user").order_by("agent"))


@register.filter
def label(name: str) -> str:
    return name.replace("_", " ").capitalize()
