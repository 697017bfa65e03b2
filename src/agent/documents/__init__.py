"""Answers from documents, with quotations that code has checked."""

from analyst.agent.documents.answering import answer
from analyst.agent.documents.planning import plan_documents

__all__ = ["answer", "plan_documents"]
