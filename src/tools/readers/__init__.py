"""Files as people save them, read into a catalog of tables, documents and pictures."""
