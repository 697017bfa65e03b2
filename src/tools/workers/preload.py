"""What each fork server imports, so that its children need not. It also imports each target's module on first use."""

from analyst.tools.workers.messages import Pool

# "module:function" also calls the function.
AT_START: dict[Pool, tuple[str, ...]] = {
    "data": (
        *("analyst.tools.sql.engine:prepare", "analyst.tools.sql.warnings:prepare", "analyst.tools.sql.execution"),
        *("analyst.tools.readers.parsing", "analyst.tools.readers.delimited"),
    ),
    "science": ("analyst.tools.sandbox.program", "pyarrow.pandas_compat"),
}

# A one-off command makes its first call to "data" within this time, and should not find the server importing.
LULL_SECONDS: dict[Pool, float] = {"data": 1.5, "science": 0.1}

# One at a time, and only in a lull.
WHEN_IDLE: dict[Pool, tuple[str, ...]] = {
    "data": (
        *("analyst.tools.readers.html", "analyst.tools.readers.markdown", "analyst.tools.readers.text"),
        *("python_calamine", "pyarrow.parquet"),
    ),
    "science": (
        *("scipy.stats", "matplotlib.pyplot", "matplotlib.backends.backend_agg", "networkx"),
        *("statsmodels.api", "statsmodels.formula.api", "sklearn.linear_model", "sklearn.cluster", "sklearn.ensemble"),
    ),
}
