"""The graph's nodes. Each takes the state and the context, and returns an update of the state."""
