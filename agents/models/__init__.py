from agents.models.agents import Agent, AgentVersion
from agents.models.runs import Flag, Message, Run, Step

__all__ = ["Agent", "AgentVersion", "Flag", "Message", "Run", "Step"]
