"""Answers from documents, with quotations that code has checked."""

from analyst.agent.documents.answering import answer
from analyst.agent.documents.planning import fill_from_documents, plan_documents

__all__ = ["answer", "fill_from_documents", "plan_documents"]
