"""The graph for LangGraph Studio, which brings its own checkpointer."""

import analyst

graph = analyst.graph()
