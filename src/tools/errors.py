"""The one error that tools raise for a cause that a user or a model can act on."""


class ToolError(Exception):
    """Its message says what was wrong, where, and what to do. It is shown to users and to the model as it is."""
