"""Charts drawn from a typed spec.

`prepare` turns a spec and its columns into an engine-neutral `Drawing`. `figure` paints that as plotly JSON, which
`browser` renders, and `fallback` paints it with matplotlib. `service` chooses between them.
"""

from analyst.tools.charts.service import Charts

__all__ = ["Charts"]
