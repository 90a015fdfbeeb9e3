from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from approvals.money import BadAmount, Money, format_cost, positive_amount


@pytest.mark.parametrize(
    ("amount", "currency", "minor", "decimal", "shown"),
    [
        ("42.99", "USD", 4299, "42.99", "$42.99"),
        ("9999", "USD", 999900, "9999.00", "$9,999.00"),
        ("-5", "EUR", -500, "-5.00", "-€5.00"),
        ("500", "JPY", 500, "500", "¥500"),
        ("1.005", "KWD", 1005, "1.005", "KWD\xa01.005"),
        ("1500.00", "ISK", 1500, "1500", "ISK\xa01,500"),
        ("10.50", "HUF", 1050, "10.50", "HUF\xa010.50"),
    ],
)
def test_amounts_are_exact_in_each_currency(amount, currency, minor, decimal, shown):
    money = Money.of(amount, currency)
    assert (money.minor, money.decimal, str(money)) == (minor, decimal, shown)


@pytest.mark.parametrize(
    ("amount", "currency", "cause"),
    [
        ("1.005", "USD", "more decimal places than USD allows"),
        ("0.5", "JPY", "more decimal places than JPY allows"),
        ("1." + "0" * 40 + "1", "USD", "more decimal places"),
        ("1e-999999", "USD", "more decimal places"),
        ("1e999999", "USD", "too large"),
        ("NaN", "USD", "not a finite number"),
        ("five", "USD", "not a number"),
        ("5", "DOLLARS", "not an ISO 4217 currency"),
    ],
)
def test_nothing_is_rounded_or_guessed(amount, currency, cause):
    with pytest.raises(BadAmount, match=cause):
        Money.of(amount, currency)


def test_spellings_of_one_amount_are_one_value():
    assert {f"{positive_amount(each):f}" for each in (50, 50.0, "50.00", "5e1")} == {"50"}


def test_costs_keep_fractions_of_a_cent():
    assert [format_cost(each) for each in (1000, 80_000)] == ["$0.001", "$0.08"]


@settings(derandomize=True, max_examples=200)
@given(st.integers(-(10**11), 10**11), st.sampled_from(["USD", "JPY", "KWD"]))
def test_money_survives_its_public_form(minor, currency):
    money = Money(minor, currency)
    assert Money.of(Decimal(money.decimal), currency) == money
