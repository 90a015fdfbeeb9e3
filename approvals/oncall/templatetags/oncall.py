from django import template

from approvals.oncall import shifts

register = template.Library()
register.simple_tag(shifts.groups_of, name="on_call_groups")
