from django.contrib import admin

from approvals.models import Action, Decision, LedgerEntry, RuleSet
from audit.admin_bases import ReadOnlyAdmin


@admin.register(Action)
class ActionAdmin(ReadOnlyAdmin[Action]):
    list_display = ["created_at", "tool", "money", "subject", "agent", "state", "code"]
    list_filter = ["state"]
    search_fields = ["=subject"]
    ordering = ["-created_at"]


@admin.register(Decision)
class DecisionAdmin(ReadOnlyAdmin[Decision]):
    list_display = ["at", "user", "verdict", "money", "action"]
    ordering = ["-id"]


@admin.register(LedgerEntry)
class LedgerEntryAdmin(ReadOnlyAdmin[LedgerEntry]):
    list_display = ["at", "kind", "tool", "subject", "money", "reference"]
    search_fields = ["=subject"]


@admin.register(RuleSet)
class RuleSetAdmin(ReadOnlyAdmin[RuleSet]):
    pass
