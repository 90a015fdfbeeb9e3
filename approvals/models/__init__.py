from approvals.models.actions import Action, State
from approvals.models.policies import Pause, Policy, Rule, RuleSet
from approvals.models.records import Decision, LedgerEntry, Note, Observation, Resolution

__all__ = [
    "Action",
    "Decision",
    "LedgerEntry",
    "Note",
    "Observation",
    "Pause",
    "Policy",
    "Resolution",
    "Rule",
    "RuleSet",
    "State",
]
