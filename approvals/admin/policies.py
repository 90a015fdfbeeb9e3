from django.contrib import admin
from django.template.loader import render_to_string

from approvals import rule_checks
from approvals.admin.forms import PolicyForm, RuleForm
from approvals.models import Policy, Rule
from approvals.toolbox import TOOLS
from audit.admin_bases import AuditedAdmin


@admin.register(Policy)
class PolicyAdmin(AuditedAdmin[Policy]):
    form = PolicyForm
    list_display = ["name", "granted_tools", "review_group"]
    readonly_fields = ["its_rules"]

    def granted_tools(self, policy: Policy) -> str:
        return ", ".join(policy.tools)

    @admin.display(description="Rules")
    def its_rules(self, policy: Policy) -> str:
        if policy.pk is None:
            return "Save the policy, then add its rules."
        rules = Rule.objects.binding(policy)
        return render_to_string("admin/approvals/_rules.html", {"policy": policy, "rules": rules})


@admin.register(Rule)
class RuleAdmin(AuditedAdmin[Rule]):
    form = RuleForm
    list_display = ["__str__", "policy", "mode"]
    list_filter = ["policy", "mode", "outcome"]
    list_select_related = ["policy", "group"]
    readonly_fields = ["fields_to_use"]
    fieldsets = [
        (None, {"fields": ["policy", "tools"]}),
        ("When", {"fields": ["measure", ("threshold", "currency"), ("span", "window"), "per"]}),
        ("Then", {"fields": ["outcome", ("group", "approvers"), "deadline", "mode"]}),
        (
            "Only if (for unusual cases)",
            {"fields": ["condition", "condition_label", "fields_to_use"]},
        ),
        ("Advanced", {"fields": ["position", "code"], "classes": ["collapse"]}),
    ]

    def fields_to_use(self, rule: Rule) -> str:
        names = [name for name in rule.tools or sorted(TOOLS) if name in TOOLS]
        tools = {name: sorted(rule_checks.fields_of(TOOLS[name])) for name in names}
        return render_to_string("admin/approvals/_fields.html", {"tools": tools})
