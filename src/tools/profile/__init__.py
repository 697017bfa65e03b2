"""What a table holds, measured over all its rows, and told to a planner in few tokens."""

from analyst.tools.profile.description import describe
from analyst.tools.profile.profiling import profile_parquet

__all__ = ["describe", "profile_parquet"]
