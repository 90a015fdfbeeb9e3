from decimal import Decimal

import pytest
from pytest_django.asserts import assertContains

from agents import runs
from agents.models import Run
from agents.shop import mailbox, tickets
from agents.shop.models import Email
from agents.workflows import WAITING_NOTICE
from approvals import decisions
from tests.support.agents import replies
from tests.support.shops import CUSTOMER, fresh

BOTH = pytest.mark.parametrize("agent", ["refund-desk", "refund-chat"])


@pytest.mark.parametrize(
    ("message", "amount"),
    [
        ("Refund ORD-1042, bought 2026-03-04.", None),
        ("Just $12.50, please.", Decimal("12.50")),
        ("It cost $1,249.", Decimal(1249)),
        ("12,50 USD zurück", Decimal("12.50")),
        ("20 dollars, I mean $20.00", Decimal(20)),
    ],
)
def test_the_amount_is_read_from_the_message(message, amount):
    assert tickets.amount_in(message, "USD") == amount


@pytest.mark.parametrize(
    "message",
    [
        "I paid $80 and want $20.",
        "$1.250 back",
        "30 euros",
        "50% back",
        "Refund me 20",
        "One of the mugs broke",
    ],
)
def test_an_unclear_amount_is_asked_about_not_guessed(message):
    with pytest.raises(tickets.Unclear, match="How much"):
        tickets.amount_in(message, "USD")


@BOTH
def test_a_small_refund_is_paid_from_the_message_alone(shop, agent):
    shop.order("80", id="#W100")
    shop.order("70", id="#W200")
    run = shop.ticket("w200 arrived broken, $25 would do.", agent=agent)
    assert replies(run) == ["Your refund of $25.00 has been issued."]
    assert shop.provider() == ["25.00"]


@BOTH
def test_the_customer_is_asked_which_order_they_mean(shop, agent):
    shop.order("80", id="A-100")
    shop.order("70", id="B-200")
    run = shop.ticket("It arrived broken.", agent=agent)
    assert replies(run)[0].startswith("Which order is this about")
    runs.add_customer_message(run.pk, "B-200")
    shop.work()
    assert shop.provider() == ["70.00"]


@BOTH
def test_someone_elses_order_is_not_swapped_for_ones_own(shop, agent):
    shop.order("80", id="ORD-100")
    shop.order("70", id="ORD-200", email="other@example.com")
    assert "can't find that order" in replies(shop.ticket("Refund ORD-200", agent=agent))[0]
    assert shop.provider() == []


@BOTH
@pytest.mark.parametrize(
    "message",
    [
        "Where is my parcel?",
        "Thanks for the $5 voucher on ORD-100",
        "What is your refund policy?",
        "Can I change the credit card on my account?",
        "Please do NOT refund ORD-100, I just want to know how to clean it.",
        "My mug is cracked, can you send a replacement?",
        "How long does a refund take?",
    ],
)
def test_a_ticket_that_asks_for_no_money_pays_none(shop, agent, message):
    shop.order("80", id="ORD-100")
    run = shop.ticket(message, agent=agent)
    assert (len(replies(run)), shop.provider()) == (1, [])


def test_such_a_ticket_is_handed_to_a_person_whose_answer_reaches_the_customer(shop):
    run = shop.ticket("Where is my parcel?")
    client, url = shop.client(shop.sam), run.waiting_for.get_absolute_url()
    assertContains(client.get(url), "Send the answer")
    assertContains(client.post(url, {"decision": "approve"}), "Write the answer", status_code=422)
    client.post(url, {"decision": "approve", "note": "It arrives on Monday."})
    shop.work()
    assert (replies(run)[-1], shop.ledger()) == ("It arrives on Monday.", [])


@BOTH
def test_the_answer_to_how_much_is_never_taken_to_mean_everything(shop, agent):
    shop.order("80")
    run = shop.ticket("It cost $80, I want $20 refunded.", agent=agent)
    for answer in ("Whatever is fair", "20"):
        assert shop.provider() == []
        runs.add_customer_message(run.pk, answer)
        shop.work()
    assert shop.provider() == ["20.00"]


def test_an_order_chosen_in_the_form_does_not_override_the_amount_in_the_message(shop):
    order = shop.order("80")
    shop.ticket("Broken, refund $5 only.", order_id=order.pk)
    assert shop.provider() == ["5.00"]


def test_the_desk_listens_on_after_a_hand_off_and_after_a_wrong_order_number(shop):
    shop.order("80", id="ORD-100"), shop.order("70", id="ORD-200")
    run = shop.ticket("Broken. Store credit is fine, $15.")
    runs.add_customer_message(run.pk, "Actually, refund $10 on ORD-999.")
    decisions.approve(run.waiting_for_id, user=shop.sam, note="We will look into it.")
    shop.work()
    runs.add_customer_message(run.pk, "Sorry, ORD-200.")
    shop.work()
    assert (shop.provider(), fresh(run).status) == (["10.00"], "completed")


def test_fields_win_over_the_message(shop):
    order = shop.order("80")
    shop.ticket("I paid $80 and want $20.", order_id=order.pk, reason="scratch", amount="15")
    assert shop.provider() == ["15.00"]


def test_the_customer_hears_that_it_waits_and_never_the_reviewers_note(shop):
    run = shop.ticket(order_id=shop.order("150").pk)
    decisions.reject(run.waiting_for_id, user=shop.sam, note="Looks like fraud.")
    shop.work()
    assert fresh(run).status == "completed"
    assert replies(run) == [
        WAITING_NOTICE,
        "I'm sorry, our team reviewed this refund and could not approve it.",
    ]


def test_the_mailbox_stores_no_card_number_and_shows_nobody_elses_mail(shop):
    theirs = shop.order("5", email="other@example.com").customer
    mailbox.deliver(Email(customer=theirs, subject="Card", body="4242424242424242"))
    assert Email.objects.get().body == "[redacted card ending 4242]"
    action = shop.submit("read_email", {}).action
    shop.work()
    assert fresh(action).code == "not_found"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"customer": "maya"}, "Enter a valid email address"),
        ({"amount": "-3"}, "-3 is not greater than zero"),
        ({"message": "x" * 20_001}, "at most 20000 characters"),
        ({"order_id": "A", "reason": "other", "message": "$5 back"}, "speaks of an amount"),
        ({"agent": "storefront"}, "Select a valid choice"),
        ({"agent": "refund-chat", "amount": "5"}, "refund-chat reads only the message"),
    ],
)
def test_a_bad_ticket_names_the_cause_and_starts_nothing(shop, fields, cause):
    ticket = {"customer": CUSTOMER, "message": "Broken.", "agent": "refund-desk"} | fields
    assertContains(shop.client(shop.sam).post("/tickets/new/", ticket), cause, status_code=422)
    assert not Run.objects.exists()
