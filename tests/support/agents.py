from agents import turns
from agents.models import Agent
from agents.registry import WORKFLOWS, Workflow


def install(shop, monkeypatch, function, **fields):
    """An agent named `test` that runs `function`, under the standard policy."""
    definition = Workflow(
        name="test", description="", function=function, tools=(), input=None, uses_model=False
    )
    monkeypatch.setitem(WORKFLOWS, "test", definition)
    defaults = {"workflow": "test", "policy": shop.policy, **fields}
    return Agent.objects.update_or_create(name="test", defaults=defaults)[0]


def script(shop, monkeypatch, *answers, cost_micros=0, **fields):
    """Give `refund-chat` a model with these turns. Returns the prompts that it gets."""
    prompts = []

    def answer(prompt):
        prompts.append(prompt)
        return answers[len(prompts) - 1]

    model = turns.ScriptedModel(answer=answer, cost_micros=cost_micros)
    monkeypatch.setitem(turns.MODELS, "scripted:test", model)
    Agent.objects.filter(name="refund-chat").update(model="scripted:test", **fields)
    return prompts


def replies(run):
    return [message.text for message in run.messages.filter(role="agent")]
