"""Which tools a model is told about."""

from agents.models.agents import Behaviour
from agents.turns import Prompt, ToolSpec
from approvals.models import Policy
from approvals.toolbox import TOOLS


def with_tools(prompt: Prompt, behaviour: Behaviour, policy: Policy) -> Prompt:
    """They are added outside the journal, so that a change of policy cannot break a replay."""
    if prompt.answer_schema is not None:
        return prompt
    names = [name for name in sorted(policy.tools) if name in (behaviour.tools or policy.tools)]
    specs = tuple(
        ToolSpec(name=name, description=TOOLS[name].description, parameters=TOOLS[name].schema)
        for name in names
        if name in TOOLS
    )
    return prompt.model_copy(update={"tools": specs})
