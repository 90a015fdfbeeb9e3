from decimal import Decimal

from django import forms
from django.db.models import Q, QuerySet

from approvals.hooks import hooks
from approvals.models import LedgerEntry
from approvals.money import BadAmount, positive_amount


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
    since = forms.DateTimeField()
    shown = forms.Field(required=False, widget=forms.MultipleHiddenInput)

    def clean_shown(self) -> list[object]:
        return [forms.UUIDField().clean(each) for each in self.cleaned_data["shown"] or []]


class LedgerFilter(forms.Form):
    q = forms.CharField(label="Customer or order", required=False)

    def entries(self) -> QuerySet[LedgerEntry]:
        if not self.is_valid():
            return LedgerEntry.objects.none()
        if text := self.cleaned_data["q"]:
            customers = hooks.customers.search(text)
            return LedgerEntry.objects.filter(
                Q(subject__icontains=text) | Q(customer__in=customers)
            )
        return LedgerEntry.objects.all()
