from playwright.sync_api import expect

from tests.browser.pages import add_order, enter_ticket, open_request, status


def test_a_ticket_is_approved_paid_once_and_audited(demo, sign_in):
    add_order(demo, "WEB-101", 180, email="ada@example.com")
    sam = sign_in("sam")
    enter_ticket(sam, email="ada@example.com", message="WEB-101 arrived broken.")
    expect(sam.get_by_role("link", name="Open the $180.00 refund")).to_be_visible()
    expect(sam.get_by_text("You entered this ticket, so someone else must")).to_be_visible()

    sasha = sign_in("sasha")
    open_request(sasha, "WEB-101")
    sasha.get_by_role("button", name="Approve $180.00 refund").dblclick()

    expect(status(sasha)).to_have_text("Paid")
    expect(sam.get_by_text("Your refund of $180.00 has been issued.").last).to_be_visible()
    sasha.get_by_role("link", name="Ledger", exact=True).click()
    expect(sasha.get_by_role("row").filter(has_text="WEB-101")).to_contain_text("Approved by sasha")
    sasha.get_by_role("link", name="Audit", exact=True).click()
    history = sasha.get_by_role("table")
    expect(history).to_contain_text("sasha (support) approved the $180.00 refund for WEB-101")
    expect(history).to_contain_text("Countersign paid the $180.00 refund for WEB-101")
    assert [entry["amount"] for entry in demo.ledger("WEB-101")] == ["180.00"]
    assert demo.sql(
        """SELECT amount_minor FROM shop_sandboxpayment WHERE "order" = 'WEB-101'"""
    ) == [(18000,)]


def test_a_rejection_needs_a_reason_and_pays_nothing(demo, sign_in):
    add_order(demo, "WEB-102", 240, email="bo@example.com")
    sam = sign_in("sam")
    enter_ticket(sam, email="bo@example.com", message="WEB-102 never arrived.")
    expect(sam.get_by_role("link", name="Open the $240.00 refund")).to_be_visible()

    sasha = sign_in("sasha")
    open_request(sasha, "WEB-102")
    sasha.get_by_role("button", name="Reject").click()
    expect(sasha.get_by_text("Give a reason for rejecting it.")).to_be_visible()
    sasha.get_by_label("Note").fill("The carrier has a signature.")
    sasha.get_by_role("button", name="Reject").click()

    expect(status(sasha)).to_have_text("Rejected")
    expect(sam.get_by_text("could not approve it").last).to_be_visible()
    sasha.get_by_role("link", name="Audit history").click()
    expect(sasha.get_by_role("table")).to_contain_text(
        "sasha (support) rejected the $240.00 refund"
    )
    assert demo.ledger("WEB-102") == []
