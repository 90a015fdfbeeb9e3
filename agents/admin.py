from django import forms
from django.contrib import admin
from django.http import HttpRequest

from agents import checks, documents, turns
from agents.models import Agent, AgentVersion, Document, DocumentVersion, Run
from agents.registry import WORKFLOWS
from approvals.admin.fields import CostField
from approvals.admin.forms import GuardedForm
from approvals.money import format_cost
from audit.admin_bases import AuditedAdmin, ReadOnlyAdmin


def _workflows() -> list[tuple[str, str]]:
    hosted = [(name, f"{name}: {each.description}") for name, each in sorted(WORKFLOWS.items())]
    return [*hosted, ("", "None: it runs outside Countersign")]


def _models() -> list[tuple[str, str]]:
    return [("", "None"), *((name, name) for name in sorted(turns.MODELS))]


class AgentForm(GuardedForm[Agent]):
    workflow = forms.ChoiceField(choices=_workflows, required=False)
    model = forms.ChoiceField(choices=_models, required=False)
    budget_micros = CostField(
        label="Budget",
        initial=Agent().budget_micros,
        help_text="The most that one run may cost to operate, in US dollars. "
        "Money paid to customers is limited by the policy, not here.",
    )

    class Meta:
        model = Agent
        fields = [
            *("name", "description", "policy"),
            *("workflow", "model", "instructions", "budget_micros", "max_steps"),
        ]

    def objections(self) -> list[str]:
        agent = self.instance
        return list(map(str, checks.problems(agent, agent.policy, agent.policy.rules_in_force())))


@admin.register(Agent)
class AgentAdmin(AuditedAdmin[Agent]):
    form = AgentForm
    list_display = ["name", "workflow", "model", "policy", "budget", "max_steps"]

    def get_readonly_fields(self, request: HttpRequest, obj: Agent | None = None) -> list[str]:
        # Actions, pauses and the audit log know an agent by its name.
        return ["name"] if obj else []

    def budget(self, agent: Agent) -> str:
        return format_cost(agent.budget_micros)


@admin.register(AgentVersion)
class AgentVersionAdmin(ReadOnlyAdmin[AgentVersion]):
    list_display = ["__str__", "workflow", "model", "created_at"]
    list_filter = ["agent"]


@admin.register(Document)
class DocumentAdmin(AuditedAdmin[Document]):
    list_display = ["title", "topic", "version"]
    search_fields = ["title", "text"]

    def get_readonly_fields(self, request: HttpRequest, obj: Document | None = None) -> list[str]:
        return ["topic", "version"] if obj else []

    def save_model(
        self, request: HttpRequest, obj: Document, form: forms.ModelForm[Document], change: bool
    ) -> None:
        super().save_model(request, obj, form, change)
        documents.publish(obj)


@admin.register(DocumentVersion)
class DocumentVersionAdmin(ReadOnlyAdmin[DocumentVersion]):
    list_display = ["__str__", "title", "created_at"]
    list_filter = ["topic"]


@admin.register(Run)
class RunAdmin(ReadOnlyAdmin[Run]):
    list_display = ["__str__", "version", "status", "code", "created_at"]
    list_filter = ["status", "agent"]
    ordering = ["-created_at"]
