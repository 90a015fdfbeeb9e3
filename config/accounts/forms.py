from functools import cache
from zoneinfo import available_timezones

from django import forms
from django.conf import settings

from config.accounts.models import Profile


@cache
def _zones() -> list[tuple[str, str]]:
    # The rest are abbreviations, and offsets whose sign is the reverse of the usual one.
    places = {name for name in available_timezones() if "/" in name and not name.startswith("Etc/")}
    return [(name, name.replace("_", " ")) for name in ["UTC", *sorted(places)]]


def _choices() -> list[tuple[str, str]]:
    return [("", f"The installation's ({settings.TIME_ZONE})"), *_zones()]


class TimeZoneForm(forms.ModelForm[Profile]):
    time_zone = forms.ChoiceField(choices=_choices, required=False, label="Show times in")

    class Meta:
        model = Profile
        fields = ["time_zone"]
