"""What each fork server imports, so that its children need not. It also imports each target's module on first use."""

from tools.workers.messages import Pool

# "module:function" also calls the function.
AT_START: dict[Pool, tuple[str, ...]] = {
    "data": ("tools.sql.engine:prepare", "tools.sql.execution"),
    "science": ("tools.sandbox.program",),
}

# One at a time, and only in a lull: a one-off command never waits for these.
WHEN_IDLE: dict[Pool, tuple[str, ...]] = {
    "data": ("pyarrow.parquet", "lxml.html", "charset_normalizer", "python_calamine"),
    "science": (
        *("scipy.stats", "matplotlib.pyplot", "matplotlib.backends.backend_agg", "networkx"),
        *("statsmodels.api", "statsmodels.formula.api", "sklearn.linear_model", "sklearn.cluster", "sklearn.ensemble"),
    ),
}
