from dataclasses import dataclass
from datetime import timedelta

from agents.llm.interface import Completion
from agents.turns import Prompt, ScriptedModel


@dataclass(frozen=True)
class Scripted:
    script: ScriptedModel

    def worst_case_micros(self, prompt: Prompt) -> int:
        return self.script.cost_micros

    def complete(self, prompt: Prompt, *, timeout: timedelta) -> Completion:
        return Completion(message=self.script.answer(prompt), cost_micros=self.script.cost_micros)
