"""Files as people save them, read into a catalog of tables, documents and pictures."""

from analyst.tools.readers.loading import load, load_page, load_pasted, peek

__all__ = ["load", "load_page", "load_pasted", "peek"]
