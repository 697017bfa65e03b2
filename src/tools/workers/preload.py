"""What each fork server imports, so that its children need not. It also imports each target's module on first use."""

from tools.workers.messages import Pool

# "module:function" also calls the function.
AT_START: dict[Pool, tuple[str, ...]] = {
    "data": (
        *("tools.sql.engine:prepare", "tools.sql.warnings:prepare", "tools.sql.execution"),
        *("tools.readers.parsing", "tools.readers.delimited"),
    ),
    "science": ("tools.sandbox.program", "pyarrow.pandas_compat"),
}

# A one-off command makes its first call to "data" within this time, and should not find the server importing.
LULL_SECONDS: dict[Pool, float] = {"data": 1.5, "science": 0.1}

# One at a time, and only in a lull.
WHEN_IDLE: dict[Pool, tuple[str, ...]] = {
    "data": (
        *("tools.readers.html", "tools.readers.markdown", "tools.readers.text", "charset_normalizer"),
        *("python_calamine", "pyarrow.parquet"),
    ),
    "science": (
        *("scipy.stats", "matplotlib.pyplot", "matplotlib.backends.backend_agg", "networkx"),
        *("statsmodels.api", "statsmodels.formula.api", "sklearn.linear_model", "sklearn.cluster", "sklearn.ensemble"),
    ),
}
