"""Carrying out a step for real. The step commits together with its effect."""

from collections.abc import Sequence
from typing import Any

from django.conf import settings
from django.db import OperationalError
from django.utils import timezone

from agents import documents, events, guardrails, llm, offers, turns
from agents.budgets import Budget
from agents.journal import Unwind
from agents.leases import Lease
from agents.llm.interface import ModelError
from agents.models import Flag, Message, Run, Step
from agents.stops import (
    ModelCallDenied,
    NoSuchDocument,
    RunStopped,
)
from agents.tools import model_call
from approvals import execution, gate
from approvals.locks import writing
from approvals.models import Action, State
from approvals.money import to_micros
from approvals.outcomes import Outcome


class Suspended(Unwind):
    """The run is parked in the database, and its worker is free."""


class DatabaseAway(Unwind):
    """Not the agent's fault: the lease will run out, and the sweep will start the run again."""


class ModelFailed(Unwind):
    """Nothing is recorded, so that a retry asks the model again at this same step."""

    def __init__(self, error: ModelError) -> None:
        self.error = error


class LiveSteps:
    def __init__(self, lease: Lease, recorded: Sequence[Step]) -> None:
        self._lease = lease
        self._run = lease.run
        self._steps = list(recorded)
        self._budget = Budget(self._run.version, self._steps)
        self._ways = {
            Step.Kind.RECEIVE: self._receive,
            Step.Kind.REPLY: self._reply,
            Step.Kind.NOW: self._now,
            Step.Kind.RETRIEVE: self._retrieve,
            Step.Kind.UNGROUND: self._unground,
            Step.Kind.SUBMIT: self._submit,
            Step.Kind.WAIT: self._wait,
        }

    def carry_out(self, step: Step, unrecorded: Any) -> None:
        step.run = self._run
        try:
            try:
                self._budget.check_step_cap(step)
                if step.kind in (Step.Kind.TURN, Step.Kind.ASK):
                    self._call_model(step, unrecorded)
                else:
                    self._ways[Step.Kind(step.kind)](step)
            except RunStopped as stop:
                step.stop_code, step.action, step.cost_micros = stop.code, None, 0
                with writing():
                    self._commit(step, str(stop))
        except OperationalError as error:
            raise DatabaseAway(error) from error

    def _receive(self, step: Step) -> None:
        read = sum(each.kind == Step.Kind.RECEIVE for each in self._steps)
        with writing():
            # With the row locked, a message either is seen here or finds the run listening.
            self._lease.renew()
            if message := self._run.messages.filter(role=Message.Role.CUSTOMER)[read:].first():
                self._commit(step, message.text)
                return
            self._lease.release(Run.Status.LISTENING)
        raise Suspended

    def _reply(self, step: Step) -> None:
        with writing():
            self._commit(step, None)
            self._run.messages.create(role=Message.Role.AGENT, text=step.request["text"])

    def _now(self, step: Step) -> None:
        with writing():
            self._commit(step, timezone.now())

    def _retrieve(self, step: Step) -> None:
        self._budget.charge(step, to_micros(documents.RETRIEVAL_COST))
        ((by, wanted),) = step.request.items()
        passage = documents.by_topic(wanted) if by == "topic" else documents.search(wanted)
        if passage is None:
            raise NoSuchDocument(documents.not_found(wanted))
        with writing():
            self._commit(step, guardrails.screen(passage, about=self._run.about, source="retrieve"))

    def _unground(self, step: Step) -> None:
        with writing():
            self._commit(step, None)
            events.SOURCE_DROPPED.record(self._run.about, **step.request)

    def _call_model(self, step: Step, prompt: turns.Prompt) -> None:
        if stand_in := step.request.get("stand_in"):
            with writing():
                self._commit(step, turns.say(stand_in).model_dump(exclude_defaults=True))
            return
        version = self._run.version
        prompt = offers.with_tools(prompt, version, self._run.agent.policy)
        try:
            model = llm.model_for(version)
            self._budget.charge(step, model.worst_case_micros(prompt))
            admitted = self._admit_model_call(step)
            completion = model.complete(prompt, timeout=settings.CALL_TIMEOUT)
        except ModelError as error:
            raise ModelFailed(error) from error
        step.cost_micros = completion.cost_micros
        step.input_tokens, step.output_tokens = completion.input_tokens, completion.output_tokens
        with writing():
            gate.correct_cost(admitted, completion.cost_micros)
            self._commit(step, completion.message.model_dump(exclude_defaults=True))

    def _admit_model_call(self, step: Step) -> Action:
        with writing():
            step.action = admitted = gate.admit(
                self._caller(),
                position=step.position,
                meter=model_call,
                cost_micros=step.cost_micros,
            )
            self._lease.renew()
        if admitted.state == State.DENIED:
            raise ModelCallDenied(admitted.message)
        return admitted

    def _submit(self, step: Step) -> None:
        gate.prepare(
            self._caller(),
            position=step.position,
            tool=step.request["tool"],
            arguments=step.request["arguments"],
            policy=self._run.agent.policy,
            only=self._run.version.tools,
        )
        with writing():
            submitted = gate.submit(
                self._caller(), position=step.position, only=self._run.version.tools, **step.request
            )
            step.action = submitted.action
            # Only the gate knows that a call is a free repeat. Going over undoes its work.
            self._budget.charge(step, 0 if submitted.replayed else submitted.action.cost_micros)
            self._commit(step, Outcome.of(submitted.action, replayed=submitted.replayed))
        if submitted.action.read_only and submitted.action.state == State.RELEASED:
            execution.execute(submitted.action.pk)

    def _wait(self, step: Step) -> None:
        with writing():
            # Settling takes this lock too, so the action cannot settle unseen while we park.
            step.action = action = Action.objects.locked().get(pk=step.request["call"])
            if not action.is_open:
                self._commit(step, Outcome.of(action))
                return
            self._lease.release(Run.Status.WAITING, waiting_for=action)
        raise Suspended

    def _caller(self) -> gate.Caller:
        run = self._run
        return gate.Caller(
            run_id=run.pk,
            agent=run.agent.name,
            policy_id=run.agent.policy_id,
            customer=run.customer,
            requester_id=run.requester_id,
            suspicious=Flag.objects.filter(run_id=run.pk).exists(),
            dry_run=run.dry_run,
        )

    def _commit(self, step: Step, result: object) -> None:
        spent = self._budget.spent_micros + step.cost_micros
        self._lease.renew(spent_micros=spent, model_failures=0, code="", cause="")
        self._run.model_failures = 0
        step.finish(result)
        step.save(force_insert=True)
        self._steps.append(step)
