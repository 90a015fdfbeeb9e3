from playwright.sync_api import expect

from tests.browser.pages import open_request, status
from tests.support.installations import PASSWORD


def test_the_button_names_a_lowered_amount_and_enter_pays_nothing(demo, sign_in):
    sam = sign_in("sam", viewport={"width": 390, "height": 800})
    open_request(sam, "ORD-2021")
    sam.get_by_label("Amount in USD").fill("60")
    sam.get_by_label("Amount in USD").press("Enter")
    sam.get_by_role("button", name="Approve 60 USD refund").click()
    expect(status(sam)).to_have_text("Paid")
    assert [entry["amount"] for entry in demo.ledger("ORD-2021")] == ["60.00"]
    assert sam.evaluate("document.documentElement.scrollWidth") == 390


def test_deciding_works_without_javascript(demo, sign_in):
    sam = sign_in("sam", java_script_enabled=False)
    open_request(sam, "ORD-2026")
    sam.get_by_role("button", name="Approve $58.50 refund").click()
    expect(sam.locator("#progress")).to_contain_text("Approved by sam")


def test_a_colleagues_decision_greys_the_row_and_costs_no_typed_note(demo, sign_in):
    sam, sasha = sign_in("sam"), sign_in("sasha")
    inbox = sam.context.new_page()
    inbox.goto("/")
    rows = inbox.get_by_role("row").count()
    open_request(sam, "ORD-2035")
    sam.get_by_label("Note").fill("Checking with the carrier.")

    open_request(sasha, "ORD-2035")
    sasha.get_by_role("button", name="Approve").click()

    expect(inbox.get_by_role("row").filter(has_text="ORD-2035")).to_contain_text("by sasha")
    assert inbox.get_by_role("row").count() == rows
    expect(status(sam)).to_have_text("Paid")
    sam.get_by_role("button", name="Reject").click()
    expect(sam.get_by_text("sasha already approved this request.")).to_be_visible()
    expect(sam.get_by_label("Your note")).to_have_value("Checking with the carrier.")


def test_a_note_survives_an_expired_session_and_a_new_sign_in(demo, sign_in):
    sam = sign_in("sam")
    open_request(sam, "ORD-2038")
    sam.get_by_label("Note").fill("The first cushion was enough.")
    sam.context.clear_cookies(name="sessionid")

    with sam.context.expect_page() as opened:
        sam.get_by_role("link", name="Sign in in a new tab").click()
    opened.value.get_by_label("Username").fill("sam")
    opened.value.get_by_label("Password").fill(PASSWORD)
    opened.value.get_by_role("button", name="Sign in").click()
    expect(sam.get_by_text("Your session has ended")).to_be_hidden()

    sam.get_by_role("button", name="Reject").click()
    expect(sam.locator("#progress")).to_contain_text("The first cushion was enough.")
