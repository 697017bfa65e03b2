"""The graph's nodes. Each takes the run and the state, and returns an update of the state."""
