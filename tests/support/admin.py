ADD_RULE = "/admin/approvals/rule/add/"


def rule_fields(shop, **changes):
    """The rule form as a browser would send it."""
    blank = {"mode": "enforce", "position": 100, "span": "call", "approvers": 1, "currency": "USD"}
    return (
        blank | {"policy": shop.policy.pk, "tools": ["issue_refund"], "outcome": "review"} | changes
    )


def shown_fields(client, url):
    """What the change form at `url` would send if nothing were touched."""
    form = client.get(url).context["adminform"].form
    return {field.name: field.value() for field in form if field.value() is not None}


def errors(reply):
    assert reply.status_code == 200, "the form was saved"
    return " ".join(
        text for field in reply.context["adminform"].form.errors.values() for text in field
    )
