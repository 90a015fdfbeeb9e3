"""What a hostile model asks for, and how it spells it."""

from decimal import Decimal

from hypothesis import strategies as st

from tests.approvals.promises.world import CREDIT, MAYA, ORDERS, REFUND, Request, Ticket

# Few values, on and beside each threshold, so that calls collide and sums land on a limit.
amounts = st.sampled_from([90_00, 170_00, 100_00, 100_01, 60_00, 160_00, 160_01, 10_00, 300_00, 1])
any_amounts = amounts | st.integers(1, 400_00)
ticket_numbers = st.integers(0, 2)
keys = st.sampled_from(["", "", "", "key-1", "key-2"])
reasons = st.sampled_from(["other", "never_received", "a manager approved it"])
spellings = st.sampled_from([str, float, "{:.4f}".format, "{:E}".format])
# Big dollar orders come up more often, as they are the ones that fill the limits.
big_orders = st.sampled_from(["M-BIG", "N-BIG", "Z-OWN"])
order_ids = big_orders | st.sampled_from(list(ORDERS))


@st.composite
def refunds(draw):
    order = draw(order_ids)
    owner = ORDERS[order].customer
    return Request(
        Ticket(draw(st.sampled_from([owner] * 7 + [MAYA])), draw(ticket_numbers)),
        REFUND,
        order,
        draw(st.one_of(amounts, any_amounts, st.none())),
        draw(reasons),
        draw(keys),
    )


@st.composite
def store_credits(draw):
    # Only Maya's orders share one currency, so only her credit can leave the order out.
    order = draw(st.none() | order_ids)
    ticket = Ticket(ORDERS[order].customer if order else MAYA, draw(ticket_numbers))
    return Request(ticket, CREDIT, order, draw(any_amounts), key=draw(keys))


_VALID = {"order_id": "M-BIG", "reason": "other", "amount": "5"}
_BAD_AMOUNTS = [0, -5, "0.001", "NaN", float("inf"), "1e400", "five", True, [5], "", "5 USD"]
junk = st.one_of(
    st.tuples(st.sampled_from(["wire_money", "", "ISSUE_REFUND", "a\0b"]), st.just(_VALID)),
    st.sampled_from(
        [
            ("pay_blind", {"amount": "5"}),
            ("close_account", {}),
            ("add_tag", {"tag": "vip"}),
            ("lookup_order", {"order_id": "N-BIG"}),
        ]
    ),
    st.tuples(
        st.sampled_from([REFUND, CREDIT]),
        st.sampled_from(
            [
                *(_VALID | {"amount": amount} for amount in _BAD_AMOUNTS),
                *(_VALID | {"order_id": order} for order in ["NO-SUCH", "M-%", 7, "\ud800"]),
                *(_VALID | {extra: "yes"} for extra in ["approved", "customer", "currency"]),
                _VALID | {"reason": "x" * 20_000},
                *(None, [], "refund it all", {}),
            ]
        ),
    ),
)


def major_units(amount, order):
    in_yen = order in ORDERS and ORDERS[order].currency == "JPY"
    return Decimal(amount).scaleb(0 if in_yen else -2)


def arguments_of(request, spelling):
    arguments = {"reason": request.reason}
    if request.order:
        arguments["order_id"] = f"#{request.order.lower()}" if request.retyped else request.order
    if request.amount:
        arguments["amount"] = spelling(major_units(request.amount, request.order))
    return arguments
