"""The planners. Model, builtin or saved, each gives the same `Plan`."""
