from datetime import datetime, time

from django import forms
from django.db.models import Q, QuerySet
from django.utils import timezone

from audit.log import KINDS
from audit.models import Event


def _kinds() -> list[tuple[str, str]]:
    return [("", "Any event"), *((name, name) for name in sorted(KINDS))]


class EventFilter(forms.Form):
    kind = forms.ChoiceField(label="Event", choices=_kinds, required=False)
    actor = forms.CharField(label="Person or agent", required=False)
    subject = forms.CharField(label="Order", required=False)
    since = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))
    run = forms.UUIDField(required=False, widget=forms.HiddenInput)
    action = forms.UUIDField(required=False, widget=forms.HiddenInput)

    def events(self) -> QuerySet[Event]:
        if not self.is_valid():
            return Event.objects.none()
        wanted = self.cleaned_data
        zone = timezone.get_current_timezone()
        lookups = {
            "kind": wanted["kind"],
            "subject": wanted["subject"],
            "run_id": wanted["run"],
            "action_id": wanted["action"],
            "at__gte": wanted["since"] and datetime.combine(wanted["since"], time.min, zone),
            "at__lte": wanted["until"] and datetime.combine(wanted["until"], time.max, zone),
        }
        events = Event.objects.filter(**{name: value for name, value in lookups.items() if value})
        if actor := wanted["actor"]:
            events = events.filter(Q(user__username__iexact=actor) | Q(agent=actor))
        return events


class EventPage(EventFilter):
    before = forms.IntegerField(required=False, min_value=1, widget=forms.HiddenInput)
