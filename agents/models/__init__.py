from agents.models.agents import Agent, AgentVersion
from agents.models.documents import Document, DocumentVersion
from agents.models.evals import Comparison, Evaluation
from agents.models.runs import Flag, Message, Run, Step

__all__ = [
    "Agent",
    "AgentVersion",
    "Comparison",
    "Document",
    "DocumentVersion",
    "Evaluation",
    "Flag",
    "Message",
    "Run",
    "Step",
]
