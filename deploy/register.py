"""Prints the SQL that registers an OUT's Delta tables. Run that SQL once, after the first commit.

python -m deploy.register OUT {athena,duckdb,spark,trino} [--schema NAME]
"""

import argparse
import re
from collections.abc import Iterable

from stylo_spark.errors import InputError, StyloError
from stylo_spark.store import files
from stylo_spark.store.manifest import DELTA_SINCE, TABLES, absolute_out, read_manifest

STATEMENTS = {
    "athena": "CREATE EXTERNAL TABLE IF NOT EXISTS `{schema}`.`{name}` LOCATION {location} "
    "TBLPROPERTIES ('table_type' = 'DELTA')",
    "duckdb": 'CREATE OR REPLACE VIEW "{schema}"."{name}" AS FROM delta_scan({location})',
    "spark": "CREATE TABLE IF NOT EXISTS `{schema}`.`{name}` USING DELTA LOCATION {location}",
    "trino": "CALL system.register_table(schema_name => '{schema}', table_name => '{name}', "
    "table_location => {location})",
}


def registration(out: str, names: Iterable[str], engine: str, schema: str) -> str:
    """Gives one statement a line: the first makes the schema, and each of the others registers a table."""
    if not re.fullmatch(r"[a-z_][a-z0-9_]*", schema):
        raise InputError("--schema takes small letters, digits and _")
    if engine == "athena" and not files.is_s3(out):
        raise InputError("Athena reads only an OUT on S3")
    quote = "`" if engine in ("athena", "spark") else '"'
    statements = [f"CREATE SCHEMA IF NOT EXISTS {quote}{schema}{quote}"]
    for name in names:
        location = _literal(_address(files.join(out, TABLES, name), engine), engine)
        statements.append(STATEMENTS[engine].format(schema=schema, name=name, location=location))
    return "".join(f"{statement};\n" for statement in statements)


def _address(url: str, engine: str) -> str:
    if files.is_s3(url):
        # Hadoop's own connector knows only s3a://. EMR and Databricks know that too.
        return url.replace("s3:", "s3a:", 1) if engine == "spark" else url
    return url if engine == "duckdb" else f"file://{url}"


def _literal(text: str, engine: str) -> str:
    if engine in ("duckdb", "trino"):
        return "'" + text.replace("'", "''") + "'"
    # Hive's dialect. Its clients split at ; and expand ${...} even between quotes.
    return "'" + re.sub(r"""[\x00-\x1f'"`\\;$]""", lambda odd: f"\\u{ord(odd[0]):04x}", text) + "'"


def main(arguments: list[str] | None = None) -> None:
    """Prints the SQL, or ends with the reason why there is none."""
    parser = argparse.ArgumentParser(prog="python -m deploy.register", description=__doc__.partition("\n")[0])
    parser.add_argument("out", metavar="OUT")
    parser.add_argument("engine", choices=STATEMENTS)
    parser.add_argument("--schema", default="stylo", metavar="NAME", help="the database (default: stylo)")
    options = parser.parse_args(arguments)
    try:
        manifest = read_manifest(out := absolute_out(options.out))
        if not manifest.run_id or manifest.format_version < DELTA_SINCE:
            raise InputError(f"{out} has no Delta tables yet: run a job on it first")
        print(registration(out, manifest.tables, options.engine, options.schema), end="")
    except StyloError as error:
        parser.exit(error.exit_status, f"{error}\n")


if __name__ == "__main__":
    main()
