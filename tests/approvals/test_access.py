import pytest
from django.test import Client
from pytest_django.asserts import assertContains

from agents.models import Run
from approvals.models import Action, Decision, LedgerEntry
from audit.models import Event

ROLES = ["anonymous", "no group", "aubrey", "sam", "admin"]
READ = [302, 403, 200, 200, 200]
OPERATE = [302, 403, 403, 302, 302]
ROUTES = [
    ("get", "/", READ),
    ("get", "/approvals/{action}/", READ),
    ("get", "/approvals/{action}/progress/", READ),
    ("get", "/runs/", READ),
    ("get", "/runs/{run}/", READ),
    ("get", "/runs/{run}/after/0/", READ),
    ("get", "/ledger/", READ),
    ("get", "/ledger/export.csv", READ),
    ("get", "/ledger/credit/", READ),
    ("get", "/ledger/month/", READ),
    ("post", "/approvals/{action}/check/", [302, 403, 403, 200, 200]),
    ("post", "/approvals/{action}/retry/", [302, 403, 403, 403, 403]),
    ("post", "/webhooks/stripe/", [400] * 5),
    ("get", "/audit/", READ),
    ("get", "/audit/export.csv", READ),
    ("get", "/tickets/new/", [302, 403, 403, 200, 200]),
    ("get", "/tickets/new/orders/", [302, 403, 403, 200, 200]),
    ("post", "/approvals/{action}/", [302, 403, 403, 302, 409]),
    ("post", "/approvals/{action}/handled/", OPERATE),
    ("post", "/runs/{run}/messages/", [302, 403, 403, 422, 422]),
    ("post", "/runs/{run}/retry/", OPERATE),
    ("post", "/runs/{run}/withdraw/", OPERATE),
    ("post", "/runs/{run}/handled/", OPERATE),
    ("get", "/evals/", READ),
    ("get", "/agents/", READ),
    ("post", "/agents/pause/", OPERATE),
    ("post", "/agents/resume/", [302, 403, 403, 403, 302]),
    ("post", "/admin/approvals/rule/backtest/", [302, 403, 302, 302, 422]),
    ("get", "/admin/", [302, 403, 302, 302, 200]),
    ("get", "/healthz", [200] * 5),
    ("get", "/accounts/signup/", [404] * 5),
]


@pytest.mark.parametrize(("method", "route", "expected"), ROUTES)
def test_each_role_reaches_only_its_routes(shop, method, route, expected):
    run = shop.ticket(order_id=shop.order("150").pk)
    url = route.format(run=run.pk, action=run.waiting_for_id)
    users = [shop.user("newcomer"), shop.aubrey, shop.sam, shop.admin]
    clients = [Client(), *map(shop.client, users)]
    body = {"decision": "approve", "message": "More, please."} if method == "post" else {}
    replies = [getattr(client, method)(url, body).status_code for client in clients]
    assert dict(zip(ROLES, replies, strict=True)) == dict(zip(ROLES, expected, strict=True))


def test_a_decision_without_a_csrf_token_is_refused(shop):
    action = shop.refund(shop.order("150"))
    client = Client(enforce_csrf_checks=True)
    client.force_login(shop.sam)
    assert client.post(action.get_absolute_url(), {"decision": "approve"}).status_code == 403
    assert not Decision.objects.exists()


def test_an_expired_session_gives_htmx_no_sign_in_page_to_swap_in(shop):
    reply = Client().get("/inbox/changes/", headers={"HX-Request": "true"})
    assert (reply.status_code, reply.content) == (401, b"")


@pytest.mark.parametrize("url", ["/", "/admin/", "/accounts/password/set/", "/nowhere/"])
def test_every_page_is_uncached_under_a_strict_policy_and_labels_the_sandbox(shop, url):
    reply = shop.client(shop.admin).get(url)
    assert "default-src 'self'" in reply["Content-Security-Policy"]
    assert "unsafe" not in reply["Content-Security-Policy"]
    assert "no-store" in reply["Cache-Control"]
    assert "HX-Request" in reply["Vary"]
    assertContains(reply, "No real money moves", status_code=reply.status_code)


def test_guessing_a_password_is_throttled(shop):
    shop.sam.set_password("the right password")
    shop.sam.save()
    client = Client()
    for _ in range(5):
        client.post("/accounts/login/", {"login": "sam", "password": "wrong"})
    reply = client.post("/accounts/login/", {"login": "sam", "password": "the right password"})
    assertContains(reply, "Too many failed login attempts")


@pytest.mark.parametrize("model", [Action, Decision, LedgerEntry, Event, Run])
def test_records_are_read_only_in_admin_even_for_a_superuser(shop, model):
    shop.ticket(order_id=shop.order("5").pk)
    shop.paid_refund(shop.order("150"))
    client = shop.client(shop.admin)
    listing = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
    row = f"{listing}{model.objects.first().pk}/"
    assert [client.get(url).status_code for url in (listing, f"{row}change/")] == [200, 200]
    attempts = [f"{listing}add/", f"{row}change/", f"{row}delete/"]
    assert {client.post(url, {"post": "yes"}).status_code for url in attempts} == {403}
