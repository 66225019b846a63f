"""Queries whose answers are small enough for a page, and a record of what they left out."""

from dataclasses import dataclass, field
from typing import Any

from duckdb import DuckDBPyConnection

Json = dict[str, Any]


@dataclass
class Reader:
    """With the optimizer's reordering off, a join holds its right side in memory: put the smaller there."""

    connection: DuckDBPyConnection
    scale: float = 1
    omissions: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        # A wrong guess of a table's size would load all the neighbours.
        self.connection.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        self.keep("drawn", "SELECT doc_id FROM documents LIMIT 0")

    def limit(self, most: int) -> int:
        """Scales the size of a sample to what the page has room for."""
        return max(1, int(most * self.scale))

    def rows(self, sql: str) -> list[Any]:
        """Runs a query, and gives its rows as tuples."""
        return self.connection.execute(sql).fetchall()

    def records(self, sql: str) -> list[Json]:
        """Runs a query, and gives its rows as dictionaries."""
        names = [column[0] for column in self.connection.execute(sql).description]
        return [dict(zip(names, row, strict=True)) for row in self.connection.fetchall()]

    def count(self, source: str) -> int:
        """Counts the rows of what may follow FROM."""
        return int(self.rows(f"SELECT count(*) FROM {source}")[0][0])

    def keep(self, name: str, sql: str) -> None:
        """Stores a query's rows as a temporary table."""
        self.connection.execute(f"CREATE OR REPLACE TEMP TABLE {name} AS {sql}")

    def draw(self, table: str) -> None:
        """Adds a table's texts to `drawn`: those that the reader can click in a figure."""
        self.connection.execute(f"INSERT INTO drawn SELECT doc_id FROM {table} WHERE doc_id IS NOT NULL")

    def omit(self, shown: int, total: int, what: str, which: str) -> str | None:
        """The sentence that owns up to a sample, if it is one."""
        if shown >= total:
            return None
        self.omissions.append(f"{what}: {shown:,} of {total:,} are shown, {which}.")
        return self.omissions[-1]

    def listing(self, sql: str, order: str, most: int, what: str, which: str = "the first by name") -> Json:
        """Gives a query's first rows, their total, and a note if some are left out."""
        rows = self.rows(f"{sql} ORDER BY {order} LIMIT {self.limit(most)}")
        total = len(rows) if len(rows) < self.limit(most) else self.count(f"({sql})")
        return {"rows": rows, "total": total, "note": self.omit(len(rows), total, what, which)}


def literal(text: str) -> str:
    """Quotes a method's name for SQL. Binding a parameter would make DuckDB import pandas, which is slow."""
    return "'" + text.replace("'", "''") + "'"
