from django import template

from approvals.pulse import vitals

register = template.Library()
register.simple_tag(vitals.stopped, name="stopped_parts")
