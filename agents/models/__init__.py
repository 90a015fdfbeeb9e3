from agents.models.agents import Agent, AgentVersion
from agents.models.documents import Document, DocumentVersion
from agents.models.runs import Flag, Message, Run, Step

__all__ = ["Agent", "AgentVersion", "Document", "DocumentVersion", "Flag", "Message", "Run", "Step"]
