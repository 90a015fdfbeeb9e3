import re
from datetime import datetime, time

from django import forms
from django.db.models import Q, QuerySet
from django.utils import timezone

from audit.log import KINDS
from audit.models import Event


def _kinds() -> list[tuple[str, str]]:
    return [
        ("", "Any event"),
        *((name, re.sub(r"[._]", " ", name).capitalize()) for name in sorted(KINDS)),
    ]


class Period(forms.Form):
    since = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))

    def during(self) -> Q:
        """Rows whose `at` falls on these days, in the time zone that the pages show."""
        zone = timezone.get_current_timezone()
        ends = {
            "at__gte": (self.cleaned_data["since"], time.min),
            "at__lte": (self.cleaned_data["until"], time.max),
        }
        return Q(**{name: datetime.combine(*end, zone) for name, end in ends.items() if end[0]})


class EventFilter(Period):
    kind = forms.ChoiceField(label="Event", choices=_kinds, required=False)
    actor = forms.CharField(label="Person or agent", required=False)
    subject = forms.CharField(label="Order", required=False)
    routine = forms.BooleanField(label="Look-ups too", required=False)
    run = forms.UUIDField(required=False, widget=forms.HiddenInput)
    action = forms.UUIDField(required=False, widget=forms.HiddenInput)

    field_order = ["kind", "actor", "subject"]

    def events(self) -> QuerySet[Event]:
        if not self.is_valid():
            return Event.objects.none()
        wanted = self.cleaned_data
        lookups = {
            "kind": wanted["kind"],
            "subject": wanted["subject"],
            "run_id": wanted["run"],
            "action_id": wanted["action"],
        }
        events = Event.objects.filter(
            self.during(), **{name: value for name, value in lookups.items() if value}
        )
        if not (wanted["routine"] or wanted["run"] or wanted["action"]):
            events = events.filter(routine=False)
        if actor := wanted["actor"]:
            events = events.filter(Q(user__username__iexact=actor) | Q(agent=actor))
        return events


class EventPage(EventFilter):
    before = forms.IntegerField(required=False, min_value=1, widget=forms.HiddenInput)
