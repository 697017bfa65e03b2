"""The analyst itself: contract, plan, graph, specialists, planners and run records."""
