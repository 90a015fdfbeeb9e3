from django.utils import timezone
from playwright.sync_api import expect

from tests.browser.pages import enter_ticket, open_request, status


def test_an_order_imported_into_the_running_demo_is_refunded(demo, sign_in, tmp_path):
    path = tmp_path / "orders.csv"
    path.write_text(
        "Order ID;Customer email;Customer name;Total;Refunded;Currency;Delivered at\n"
        f"IMP-201;Ines@Example.com;Ines Duarte;200,50;20,00;USD;{timezone.localdate()}\n"
    )
    assert "1 created" in demo.run("import_orders", path).stdout

    sam = sign_in("sam")
    enter_ticket(sam, email="ines@example.com", message="IMP-201 arrived broken.")
    expect(sam.get_by_role("link", name="Open the $180.50 refund")).to_be_visible()
    sasha = sign_in("sasha")
    open_request(sasha, "IMP-201")
    expect(sasha.get_by_text("Ines Duarte").first).to_be_visible()
    sasha.get_by_role("button", name="Approve $180.50 refund").click()

    expect(status(sasha)).to_have_text("Paid")
    assert [entry["amount"] for entry in demo.ledger("IMP-201")] == ["180.50"]
    sasha.get_by_role("link", name="Audit", exact=True).click()
    expect(sasha.get_by_role("table")).to_contain_text("imported orders (1 new, 0 updated")
