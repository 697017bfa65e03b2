"""What the callers of a model catch."""


class ModelError(Exception):
    """No usable reply came. The message is for the user: it names the cause and what to do, and holds no key."""


class NoVision(ModelError):
    """The request has pictures, and the model cannot see them."""
