"""Small Parquet tables for the tests of queries and programs."""

import duckdb


def write_tables(folder, **queries):
    """Each keyword names a table, and its value is the SQL that makes it."""
    with duckdb.connect() as connection:
        for name, sql in queries.items():
            connection.sql(sql).write_parquet(str(folder / f"{name}.parquet"))
    return {name: folder / f"{name}.parquet" for name in queries}


def write_shop(folder):
    return write_tables(
        folder,
        orders="""
            SELECT id, buyer, city, amount::DECIMAL(18, 2) AS amount, day::DATE AS day, paid, typed FROM (VALUES
                (1, 1, 'Lyon', 10.10, '2024-01-05', true, '05/01/2024'),
                (2, 1, 'Lyon', 20.20, '2024-02-29', false, '2024-02-29'),
                (3, 2, 'Porto', 30.30, '2024-03-01', true, 'soon'),
                (4, 3, 'Turku', 0.07, '2024-03-02', NULL, '')
            ) AS t(id, buyer, city, amount, day, paid, typed)""",
        buyers="FROM (VALUES (1, 'Ash', 100), (2, 'Birch', 200), (3, 'Cedar', 200)) AS t(buyer, name, credit)",
        tags="FROM (VALUES (1, 'new'), (1, 'keen'), (2, 'new')) AS t(buyer, tag)",
    )
