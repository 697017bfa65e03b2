"""How much one attachment may hold. Each limit is far above what people send."""

GB = 1 << 30
MB = 1 << 20

MAX_FILE_BYTES = 8 * GB
MAX_PARSED_BYTES = 256 * MB
"""For formats that are parsed whole in memory."""
MAX_TABLES = 1000
MAX_COLUMNS = 5000
MAX_SHEET_CELLS = 20_000_000
MAX_JSON_DEPTH = 100

MAX_MEMBERS = 2000
MAX_UNPACKED_BYTES = 4 * GB
MAX_EXPANSION = 200
"""How many times its own size an archive may unpack to, beyond `FREE_EXPANSION_BYTES`."""
FREE_EXPANSION_BYTES = 256 * MB
MAX_NESTING = 4
