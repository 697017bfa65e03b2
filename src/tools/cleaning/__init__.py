"""Cleaning shared by all readers: `layout` finds a table's rows, `columns` reads its cells, `storage` applies both."""
