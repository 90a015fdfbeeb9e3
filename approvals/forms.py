from datetime import UTC, datetime
from decimal import Decimal

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Q, QuerySet

from approvals.hooks import hooks
from approvals.models import LedgerEntry
from approvals.money import BadAmount, positive_amount
from approvals.toolbox import TOOLS
from audit.forms import Period


class AmountField(forms.CharField):
    """A positive amount in major units, with the gate's own messages."""

    widget = forms.TextInput({"inputmode": "decimal", "autocomplete": "off"})

    def clean(self, value: object) -> Decimal | None:
        text = super().clean(value)
        try:
            return positive_amount(text) if text else None
        except BadAmount as error:
            raise forms.ValidationError(f"{error}.") from None


class DecisionForm(forms.Form):
    decision = forms.ChoiceField(choices=[("approve", "Approve"), ("reject", "Reject")])
    amount = AmountField(required=False)
    note = forms.CharField(required=False, max_length=2000, widget=forms.Textarea({"rows": 2}))
    terms = forms.CharField(required=False)

    def clean(self) -> None:
        if self.cleaned_data.get("decision") == "reject":
            self.errors.pop("amount", None)


class InboxFilter(forms.Form):
    q = forms.CharField(required=False)


class InboxPoll(InboxFilter):
    since = forms.DateTimeField(
        validators=[
            MaxValueValidator(datetime(9000, 1, 1, tzinfo=UTC)),
            MinValueValidator(datetime(2000, 1, 1, tzinfo=UTC)),
        ]
    )
    shown = forms.Field(required=False, widget=forms.MultipleHiddenInput)

    def clean_shown(self) -> list[object]:
        return [forms.UUIDField().clean(each) for each in self.cleaned_data["shown"] or []]


class OutcomeForm(forms.Form):
    outcome = forms.CharField()
    reference = forms.CharField(label="Reference at the provider", required=False, max_length=200)
    note = forms.CharField(
        label="How you know",
        required=False,
        max_length=2000,
        widget=forms.Textarea({"rows": 2, "id": "outcome_note"}),
    )


def _money_tools() -> list[tuple[str, str]]:
    paying = [each for each in TOOLS.values() if each.effect.moves_money]
    return [("", "Anything"), *((each.name, each.plural.capitalize()) for each in paying)]


class LedgerFilter(Period):
    q = forms.CharField(
        label="Search", required=False, widget=forms.TextInput({"placeholder": "Customer or order"})
    )
    tool = forms.ChoiceField(label="For", choices=_money_tools, required=False)
    kind = forms.ChoiceField(choices=[("", "Any"), *LedgerEntry.Kind.choices], required=False)
    currency = forms.CharField(required=False, max_length=3)
    action = forms.UUIDField(required=False, widget=forms.HiddenInput)

    field_order = ["q", "tool", "kind", "currency"]

    def entries(self) -> QuerySet[LedgerEntry]:
        if not self.is_valid():
            return LedgerEntry.objects.none()
        wanted = self.cleaned_data | {"currency": self.cleaned_data["currency"].upper()}
        lookups = {
            name: wanted[name] for name in ("tool", "kind", "currency", "action") if wanted[name]
        }
        entries = LedgerEntry.objects.filter(self.during(), **lookups)
        if text := wanted["q"]:
            people = hooks.customers.search(text)
            return entries.filter(
                Q(subject__icontains=text) | Q(reference=text) | Q(customer__in=people)
            )
        return entries
