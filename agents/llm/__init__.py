"""Reaching a model, scripted or live, behind one interface."""

from agents.llm.interface import Model, ModelError
from agents.llm.scripted import Scripted
from agents.models.agents import Behaviour
from agents.turns import MODELS


def model_for(behaviour: Behaviour) -> Model:
    """Raises `ModelError` if the agent's settings do not describe a model that can be called."""
    if script := MODELS.get(behaviour.model):
        if behaviour.address:
            raise ModelError("bad_address", "A scripted model has no address. Leave it empty.")
        return Scripted(script)
    if not behaviour.model or behaviour.model.startswith("scripted:"):
        raise ModelError(
            "unknown_model",
            f"There is no model {behaviour.model!r}. Use openai:NAME, anthropic:NAME, "
            f"compatible:NAME or one of {', '.join(sorted(MODELS))}.",
        )
    from agents.llm.live import Live  # Its libraries take seconds to import.

    return Live(behaviour)
