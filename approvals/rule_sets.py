"""The rules that judged a call, stored once however many calls they judge."""

from collections.abc import Sequence

from django.db.models import QuerySet

from approvals import canonical
from approvals.models import Rule, RuleSet
from audit import compiled


def keep(rules: Sequence[Rule]) -> str | None:
    """The digest under which these rules are stored; nothing if there are none."""
    if not rules:
        return None
    content = [
        {field.attname: getattr(rule, field.attname) for field in Rule._meta.concrete_fields}
        | {"sentence": str(rule)}
        for rule in rules
    ]
    digest = canonical.digest(content)
    if not _stored(digest=digest):
        new = RuleSet(digest=digest, rules=canonical.plain(content))
        RuleSet.objects.bulk_create([new], ignore_conflicts=True)
    return digest


@compiled.Query
def _stored(*, digest: str) -> QuerySet[RuleSet, tuple[str]]:
    return RuleSet.objects.filter(pk=digest).values_list("pk")
