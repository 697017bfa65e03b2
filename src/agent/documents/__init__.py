"""Answers from documents, with quotations that code has checked."""

from agent.documents.answering import answer
from agent.documents.planning import plan_documents

__all__ = ["answer", "plan_documents"]
