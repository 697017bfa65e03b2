"""What a table holds, measured over all its rows, and told to a planner in few tokens."""

from tools.profile.description import describe
from tools.profile.profiling import profile_parquet

__all__ = ["describe", "profile_parquet"]
