"""Production needs the person on call, and silence means no. After Kavach's deploy use case."""

from datetime import timedelta
from typing import Literal

from agents.examples.stage import Stage
from agents.handle import RunHandle
from agents.registry import workflow
from approvals.calls import Assessment, Call, Proposal
from approvals.toolbox import tool

LIVE: dict[str, str] = {}
"""Stands in for your servers: the version that each environment runs."""


def assess_release(proposal: Proposal, version: str, env: str) -> Assessment:
    return Assessment(summary=f"Release {version} to {env}", subject=version, destination=env)


# `env` is a closed set, or "prod" would slip past the rule's condition.
@tool(trust="limited", latency="slow", noun="release", assess=assess_release)
def release_version(call: Call, version: str, env: Literal["staging", "production"]) -> None:
    """Put a version live in one environment."""
    LIVE[env] = version


@workflow("deploy", tools=[release_version])
def deploy(run: RunHandle) -> None:
    """Releases the version that the ticket names: to staging, then to production."""
    version = run.receive()
    for env in ("staging", "production"):
        release = run.call(release_version, version=version, env=env)
        run.reply(f"{version} to {env}: {'released.' if release.succeeded else release.message}")
        if not (release.succeeded or release.status == "simulated"):
            return


def play(stage: Stage) -> None:
    production_needs_oncall = {
        "tools": [release_version.name],
        "condition": 'env == "production"',
        "condition_label": "to production",
        "group": stage.group("oncall"),
        "deadline": timedelta(seconds=1),  # Short enough to watch it pass.
    }
    agent = stage.agent("deploy", tools=[release_version], rules=[production_needs_oncall])
    stage.ticket(agent, "v2.4.0")
    stage.let_expire()
