"""The model may pick one of three teams, and nothing else. After Kavach's triage use case."""

from typing import Literal

from pydantic import BaseModel, Field

from agents.examples.caps import DAY, HOUR, call_cap
from agents.examples.stage import Stage
from agents.handle import RunHandle
from agents.registry import workflow
from agents.tools import model_call
from agents.turns import ChatMessage, Prompt, answer, scripted
from approvals.calls import Assessment, Call, Proposal
from approvals.toolbox import tool

Team = Literal["billing", "technical", "sales"]

DESK: dict[int, str] = {}
"""Stands in for your help desk: the team that has each ticket."""


def assess_assignment(proposal: Proposal, number: int, team: Team, summary: str) -> Assessment:
    return Assessment(summary=f"Assign ticket {number} to {team}", subject=f"ticket {number}")


@tool(trust="limited", reversible=True, noun="assignment", assess=assess_assignment)
def assign_ticket(call: Call, number: int, team: Team, summary: str) -> None:
    """Put a ticket in a team's queue."""
    DESK[number] = team


class Ticket(BaseModel):
    number: int


class Routing(BaseModel):
    team: Team
    summary: str = Field(max_length=200)


@workflow("triage", tools=[assign_ticket], input=Ticket, uses_model=True)
def triage(run: RunHandle) -> None:
    """Assigns a ticket to the team that the model picks."""
    message = run.receive()
    # An answer that is no Routing raises InvalidAnswer, which stops the run for a person to see.
    routing = run.ask(
        Routing,
        f"Pick the team for this ticket, and sum it up in a line.\n{message}",
        stand_in=Routing(team="technical", summary="A stand-in for the model's summary."),
    )
    assignment = run.call(assign_ticket, number=run.input["number"], **routing.model_dump())
    outcome = "Assigned." if assignment.succeeded else assignment.message
    run.reply(f"For {routing.team}: {routing.summary} {outcome}")


@scripted("triage", cost="0.002")
def model(prompt: Prompt) -> ChatMessage:
    if "lawyer" in prompt.messages[-1].content:
        return answer({"team": "legal", "summary": "Threatens to sue."})
    return answer({"team": "billing", "summary": "Charged twice in March."})


def play(stage: Stage) -> None:
    agent = stage.agent(
        "triage",
        model="scripted:triage",
        tools=[assign_ticket],
        rules=[call_cap(assign_ticket, 200, within=HOUR), call_cap(model_call, 1000, within=DAY)],
    )
    stage.ticket(agent, "You will be hearing from my lawyer.", number=101)
    stage.ticket(agent, "My card was charged twice in March.", number=102)
