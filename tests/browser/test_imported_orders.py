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


def test_an_ambiguous_upload_is_settled_previewed_and_imported(sign_in, tmp_path):
    path = tmp_path / "march.csv"
    path.write_text(
        "order_id,customer_email,total,refunded,currency,delivered_at\n"
        "UP-301,uma@example.com,42.99,10.00,EUR,03/04/2026\n"
    )
    admin = sign_in("admin")
    admin.get_by_role("link", name="Orders", exact=True).click()
    admin.get_by_role("link", name="Import orders").click()
    admin.get_by_label("File", exact=True).set_input_files(path)
    admin.get_by_role("button", name="Preview").click()

    expect(admin.get_by_text("Row 2, column delivered_at")).to_be_visible()
    admin.get_by_label("Date order").select_option("Day first")
    admin.get_by_role("button", name="Preview again").click()
    expect(admin.get_by_role("table")).to_contain_text("3 Apr 2026")
    admin.get_by_role("button", name="Import 1 order").dblclick()

    admin.get_by_role("link", name="See the orders").click()
    admin.get_by_label("Search").fill("uma@")
    admin.get_by_role("button", name="Filter").click()
    expect(admin.get_by_role("row").filter(has_text="UP-301")).to_contain_text("€32.99")
