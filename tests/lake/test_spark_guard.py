import pytest

from analyst.tools.errors import ToolError
from analyst.tools.lake.dataset import Access
from analyst.tools.lake.needs import need_of
from analyst.tools.lake.spark_guard import check_query
from analyst.tools.lake.spark_views import view_of
from tests.support.lake import FolderLake


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT year, percentile(weight, 0.5) FROM Lake1 l JOIN rates USING (depot) GROUP BY year ORDER BY 1",
        "WITH a AS (SELECT * FROM lake1), b AS (SELECT * FROM a) SELECT * FROM b UNION ALL SELECT * FROM a",
        "SELECT x FROM lake1 LATERAL VIEW explode(split(booked_on, '-')) parts AS x",
        "SELECT transform(array(1), x -> x + 1), 'it\\'s -- not; a comment', r'\\d+' FROM range(3)",
        "SELECT * FROM VALUES (1), (2) AS t(a) WHERE a <=> 1.5D",
        "SELECT try_to_date(booked_on, 'dd-MM-yyyy') + INTERVAL '1' DAY, DATE'2020-01-01' FROM lake1",
        "SELECT `table`.a.b FROM (SELECT * FROM lake1) `table` PIVOT (count(1) FOR year IN (2020))",
    ],
)
def test_reading_queries_pass_unchanged(sql):
    assert check_query(sql, ["lake1", "rates"]) == sql


def test_comments_and_hints_are_not_sent():
    assert check_query("SELECT /*+ BROADCAST(a) */ 1 -- a\n+ /* b */ 2; -- c", []) == "SELECT 1 + 2"


@pytest.mark.parametrize(
    "sql",
    [
        "",
        "SELECT 1; SELECT 2",
        "DROP VIEW lake1",
        "SET spark.sql.ansi.enabled = false",
        "CACHE TABLE lake1",
        "INSERT INTO lake1 SELECT * FROM lake1",
        "WITH a AS (SELECT 1) INSERT INTO lake1 SELECT * FROM a",
        "FROM lake1 INSERT INTO lake1 SELECT *",
        "INSERT OVERWRITE DIRECTORY 'out' SELECT 1",
        "EXECUTE IMMEDIATE 'SELECT 1'",
        "SELECT * FROM parquet.`data/a.parquet`",
        "SELECT * FROM payroll",
        "SELECT * FROM default.lake1",
        "SELECT (SELECT 1 FROM payroll)",
        "WITH payroll AS (SELECT * FROM payroll) SELECT * FROM payroll",
        "WITH a AS (SELECT * FROM payroll), payroll AS (SELECT 1) SELECT * FROM a",
        "WITH RECURSIVE payroll AS (SELECT * FROM payroll UNION ALL SELECT 1) SELECT * FROM payroll",
        "SELECT * FROM (WITH payroll AS (SELECT 1) SELECT * FROM payroll) a, payroll",
        "SELECT 1 IN (TABLE payroll)",
        "SELECT * FROM IDENTIFIER('pay' || 'roll')",
        "SELECT identifier('re' || 'flect')('java.lang.Math', 'abs', 1)",
        "SELECT * FROM read_files('data')",
        "SELECT * FROM lake1, LATERAL python_worker_logs()",
        "SELECT TRANSFORM(year) USING 'cat' FROM lake1",
        "SELECT reflect('java.lang.Math', 'abs', 1)",
        "SELECT `TRY_REFLECT` /* */ ('java.lang.Math', 'abs', 1)",
        "SELECT java_method('java.lang.Math', 'abs', 1)",
        "SELECT hr.salary_of(1)",
        "SELECT '${spark.app.name}'",
        "SELECT r'a\\', 1",
    ],
)
def test_anything_else_is_refused(sql):
    with pytest.raises(ToolError, match="Spark"):
        check_query(sql, ["lake1"])


def test_the_cluster_is_given_the_pruned_files_and_no_credentials(freight):
    dataset = FolderLake(freight.root, freight.location).dataset
    need = need_of("SELECT 1 FROM lake1 WHERE `year` = 2020", dataset, "spark")
    view = view_of(Access(freight.location), dataset, need, [])
    assert len(view.paths) == 6 and view.options["basePath"] == f"s3a://{freight.bucket}/shipments"
    assert "Anonymous" in view.options[f"fs.s3a.bucket.{freight.bucket}.aws.credentials.provider"]
    assert "Anonymous" not in str(view_of(Access(freight.location, signed=True), dataset, need, []).options)
    mounted = view_of(Access(freight.location), dataset, need, [f"{freight.bucket}=hdfs://name/lake/"])
    assert mounted.options == {"basePath": "hdfs://name/lake/shipments"}
