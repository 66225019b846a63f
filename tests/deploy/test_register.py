import duckdb
import pytest
from deltalake import DeltaTable

from deploy.register import main, registration
from stylo_spark.store.tables import SCHEMAS
from tests.store.commits import commit

ODD_OUT = 's3://bucket/it\'s; "a" `b` ${c} \\ é'


def test_every_table_is_registered_where_it_is_and_stays(tmp_path, capsys):
    printed = []
    for label in ("first", "second"):
        commit(out := str(tmp_path / "it's"), label)
        main([out, "duckdb", "--schema", "mine"])
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1]
    # DuckDB's own delta_scan is an extension, which would have to be downloaded. This one gives its address.
    with duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    ) as db:
        db.execute(f"CREATE MACRO delta_scan(address) AS TABLE SELECT address; {printed[0]}")
        for name, schema in SCHEMAS.items():
            [(address,)] = db.sql(f"FROM mine.{name}").fetchall()
            assert [field.name for field in DeltaTable(address).schema().fields] == schema.names


@pytest.mark.parametrize(("engine", "scheme"), [("athena", "s3:"), ("spark", "s3a:")])
def test_statements_in_hives_dialect_parse_and_paths_stay_text(spark, engine, scheme):
    *statements, rest = registration(ODD_OUT, ["runs"], engine, "stylo").split(";")
    parser = spark._jsparkSession.sessionState().sqlParser()
    # Spark keeps the property that Athena asks for to itself.
    _, table = (parser.parsePlan(statement.replace("'table_type'", "'other'")) for statement in statements)
    assert (table.tableSpec().location().get(), rest) == (
        f"{ODD_OUT.replace('s3:', scheme)}/tables/runs",
        "\n",
    )


def test_trinos_paths_stay_text():
    # DuckDB's string literals are standard SQL, as Trino's are.
    literal = registration(ODD_OUT, ["runs"], "trino", "stylo").partition("table_location => ")[2]
    assert duckdb.connect().sql(f"SELECT ({literal}").fetchall() == [(f"{ODD_OUT}/tables/runs",)]


@pytest.mark.parametrize(
    ("out", "options", "message"),
    [
        ("new", ["spark"], "run a job"),
        (".", ["athena"], "only an OUT on S3"),
        (".", ["trino", "--schema=a'"], "letters"),
    ],
)
def test_what_cannot_be_registered_is_refused(tmp_path, capsys, out, options, message):
    commit(str(tmp_path), "first")
    with pytest.raises(SystemExit, match="2"):
        main([str(tmp_path / out), *options])
    printed, said = capsys.readouterr()
    assert not printed and message in said
