"""A run's steps as a person reads them: a sentence each."""

import json
from dataclasses import dataclass

from agents.models import Step
from approvals.models import Action, State
from approvals.toolbox import noun_for


@dataclass(frozen=True)
class Entry:
    step: Step
    sentence: str
    quote: str = ""
    """Words of the customer, the agent or a tool: never ours."""
    state: str = ""

    @property
    def raw(self) -> str:
        recorded = {"request": self.step.request, "result": self.step.result}
        return json.dumps(recorded, indent=2, sort_keys=True, ensure_ascii=False)


def entry(step: Step) -> Entry:
    if step.stop_code:
        return Entry(step, f"Stopped before the next step. {step.result}", state="stopped")
    match step.kind:
        case Step.Kind.RECEIVE:
            return Entry(step, "The customer wrote", step.result)
        case Step.Kind.REPLY:
            return Entry(step, "The agent replied", step.request["text"])
        case Step.Kind.NOW:
            return Entry(step, "The agent read the clock")
        case Step.Kind.RETRIEVE:
            return Entry(step, f"The agent read {step.result['source']}", step.result["text"])
        case Step.Kind.UNGROUND:
            return Entry(step, f"The agent used {step.request['source']} without its citation")
        case Step.Kind.ASK:
            who = "A stand-in for the model" if "stand_in" in step.request else "The model"
            return Entry(step, f"{who} answered a question", step.result.get("content", ""))
        case Step.Kind.TURN:
            tools = ", ".join(call["tool"] for call in step.result.get("calls", []))
            return Entry(step, f"The model chose {tools}" if tools else "The model wrote an answer")
        case Step.Kind.SUBMIT:
            return _asked(step)
        case _:
            return _settled(step)


def _asked(step: Step) -> Entry:
    call = _call(step.action, step.request["tool"])
    if step.result["replayed"]:
        return Entry(step, f"The agent repeated the {call}, and gets the first result")
    if step.result["status"] in (State.WAITING, State.APPROVED):
        sentence = f"The agent asked for the {call}. {step.result['message']}"
        return Entry(step, sentence, state=step.result["status"])
    return Entry(step, f"The agent asked for the {call}")


def _settled(step: Step) -> Entry:
    status = State(step.result["status"])
    paid = status == State.SUCCEEDED and step.result["amount"]
    verb = "was paid" if paid else _VERBS.get(status, f"was {status}")
    money = f"{step.action.money} " if step.action and step.action.money else ""
    noun = step.action.noun if step.action else "call"
    return Entry(step, f"The {money}{noun} {verb}", step.result["message"], status)


_VERBS = {State.SUCCEEDED: "succeeded", State.FAILED: "failed", State.EXPIRED: "expired"}


def _call(action: Action | None, tool: str) -> str:
    if action is None:
        return noun_for(tool)
    money = action.lowered_from or action.money
    call = f"{money} {action.noun}" if money else action.noun
    return f"{call} for {action.subject}" if action.subject else call
