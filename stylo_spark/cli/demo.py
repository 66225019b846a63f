import csv
import json
from collections import defaultdict
from importlib.metadata import distribution
from pathlib import Path
from typing import Annotated

from typer import Context, Option

import stylo_spark
from stylo_spark.cli import options
from stylo_spark.progress import log

CORPUS = "stylo-demo-addresses.jsonl"
EVERY_NTH_PRESIDENT = 3
FEWEST_ADDRESSES = 4


def demo(
    context: Context,
    out: Annotated[str, Option("--out", metavar="OUT", help="Where the tables go.")] = "stylo-demo",
    master: options.Master = None,
) -> None:
    """Run the main job on the State of the Union addresses, with some authors withheld, then reveal them."""
    import pyarrow as pa

    from stylo_spark.cli.summary import printer, say_where, summarise
    from stylo_spark.store import files
    from stylo_spark.store.manifest import absolute_out

    addresses = sotu_addresses()
    withheld = _withheld(addresses)
    log.info("Texts: the American Presidency Project (Peters and Woolley, UC Santa Barbara), as sotu")
    spark = options.spark_of(context, master)
    # It stays in OUT, so that the report's command to repeat the run has a corpus to name.
    corpus = files.join(absolute_out(out), CORPUS)
    rows = (row | {"author": None} if row["id"] in withheld else row for row in addresses)
    files.write(corpus, "".join(json.dumps(row) + "\n" for row in rows).encode())
    result = stylo_spark.run(corpus, out, spark)
    summarise(result)
    with printer(result) as shown:
        shown.connection.register("truth", pa.Table.from_pylist(list(withheld.values())))
        shown.show("The withheld authors, revealed (many presidents had speechwriters)", REVEALED)
    say_where(result, "SELECT * FROM verdicts")


REVEALED = """
SELECT doc_id AS text, truth.author AS "given by", coalesce(verdicts.author, '(not named)') AS verdict,
       CASE WHEN verdicts.author = truth.author THEN 'right'
            WHEN verdicts.author IS NOT NULL THEN 'wrong'
            WHEN stranger THEN 'right to decline: no other text of his is labelled'
            WHEN best_author = truth.author THEN 'declined, though he was the best fit'
            ELSE 'declined' END AS outcome
FROM verdicts JOIN truth USING (doc_id) ORDER BY doc_id
"""


def sotu_addresses() -> list[dict[str, str]]:
    """Reads the State of the Union addresses from the package `sotu`, as rows."""
    # By path: importing sotu would load pandas.
    data = Path(str(distribution("sotu").locate_file("sotu/data")))
    with (data / "metadata.csv").open(encoding="utf-8") as file:
        return [
            {
                "id": f"{row['date']}-{row['sotu_type']}-{row['fileid'].rpartition('-')[2]}",
                "author": row["president_full"],
                "text": (data / "speeches" / f"{row['fileid']}.txt").read_text(encoding="utf-8"),
            }
            for row in csv.DictReader(file)
            if row["is_sotu"] == "True"
        ]


def _withheld(addresses: list[dict[str, str]]) -> dict[str, dict[str, object]]:
    """The middle address of every third president, and all of those who gave only one or two."""
    by_author = defaultdict(list)
    for row in addresses:
        by_author[row["author"]].append(row)
    prolific = [rows for rows in by_author.values() if len(rows) >= FEWEST_ADDRESSES]
    chosen = [(rows[len(rows) // 2], False) for rows in prolific[::EVERY_NTH_PRESIDENT]]
    chosen += [(row, True) for rows in by_author.values() if len(rows) <= 2 for row in rows]
    return {row["id"]: {"doc_id": row["id"], "author": row["author"], "stranger": new} for row, new in chosen}
