"""A buyer held to a price, a daily spend and a pace. After Kavach's shopping use case."""

from agents.examples.caps import DAY, HOUR, call_cap, money_cap
from agents.examples.stage import Stage
from agents.handle import RunHandle
from agents.registry import workflow
from agents.shop import sandbox
from agents.shop.tools import KEY_LIFETIME
from approvals.calls import Assessment, Call, Proposal, Receipt, Refusal
from approvals.money import Money
from approvals.toolbox import tool

PRICES = {"monitor": "900", "van": "45000", "laptop": "1500", "chair": "800", "cable": "12"}


def assess_purchase(proposal: Proposal, item: str) -> Assessment:
    # The price is ours to look up: an agent that could name it could understate it.
    if item not in PRICES:
        raise Refusal("not_found", f"The catalogue has only: {', '.join(PRICES)}.")
    price = Money.of(PRICES[item], "USD")
    return Assessment(summary=f"Buy a {item}", subject=item, money=price, destination="Supplier")


@tool(
    trust="limited",
    moves_money=True,
    noun="purchase",
    assess=assess_purchase,
    key_lifetime=KEY_LIFETIME,
)
def buy_item(call: Call, item: str) -> Receipt:
    """Buy one item from the catalogue, at its listed price."""
    return sandbox.pay(
        key=call.key, kind="purchase", customer=call.customer, order=item, money=call.payment
    )


@workflow("shopping", tools=[buy_item])
def shopping(run: RunHandle) -> None:
    """Buys each item of a comma-separated list."""
    for item in map(str.strip, run.receive().split(",")):
        purchase = run.call(buy_item, item=item)
        run.reply(f"{item}: {'bought.' if purchase.succeeded else purchase.message}")


def play(stage: Stage) -> None:
    agent = stage.agent(
        "shopping",
        tools=[buy_item],
        rules=[
            money_cap(buy_item, "2000"),
            money_cap(buy_item, "3000", within=DAY),
            call_cap(buy_item, 3, within=HOUR),
        ],
    )
    stage.ticket(agent, "monitor, van, laptop, chair")
