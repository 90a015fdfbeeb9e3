"""Tools that any agent may be granted, whatever its domain."""

from typing import Annotated

from pydantic import Field

from agents import documents
from approvals.calls import Assessment, Call, Declined, Proposal
from approvals.toolbox import meter, tool

model_call = meter("model_call", noun="model call")


@tool(trust="automatic", read_only=True, cost=documents.RETRIEVAL_COST, noun="policy look-up")
def get_policy(call: Call, topic: Annotated[str, Field(max_length=500)]) -> documents.Passage:
    """Read the team's written policy on a topic, or the passage that best fits a few words."""
    if passage := documents.by_topic(topic) or documents.search(topic):
        return passage
    raise Declined("not_found", documents.not_found(topic))


def _assess_hand_off(proposal: Proposal, summary: str) -> Assessment:
    return Assessment(summary="A question to answer")


@tool(
    trust="supervisor",
    reversible=True,
    wants_answer=True,
    latency="slow",
    noun="hand-off",
    assess=_assess_hand_off,
)
def hand_off(
    call: Call, summary: Annotated[str, Field(min_length=1, max_length=2000)]
) -> dict[str, str]:
    """Give the case to a person and wait for their answer. It moves no money."""
    return {"answer": call.answer}
