"""Which tools a model is told about."""

from agents.models import AgentVersion
from agents.turns import Prompt, ToolSpec
from approvals.models import Policy
from approvals.toolbox import TOOLS


def with_tools(prompt: Prompt, version: AgentVersion, policy: Policy) -> Prompt:
    """They are added outside the journal, so that a change of policy cannot break a replay."""
    if prompt.answer_schema is not None:
        return prompt
    specs = [ToolSpec(**each) for each in version.foreign_tools] or [
        ToolSpec(name=name, description=TOOLS[name].description, parameters=TOOLS[name].schema)
        for name in sorted(policy.tools)
        if name in TOOLS and name in (version.tools or policy.tools)
    ]
    return prompt.model_copy(update={"tools": tuple(specs)})
