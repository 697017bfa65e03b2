"""Plain libraries that know no model, plan or graph."""
