"""stylo-spark verify"""

import textwrap
from collections import Counter
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from stylo_spark.cli import options
from stylo_spark.cli.options import Format
from stylo_spark.progress import log, plural

if TYPE_CHECKING:
    from stylo_spark.saved.verifier import Verification

BRIEF = ["case", "score", "log10_lr", "same_author", "reason"]


def verify(
    files: Annotated[list[str] | None, Argument(metavar="FILE...", help="The questioned texts.")] = None,
    known: Annotated[
        list[str] | None,
        Option("--known", metavar="PATH", help="A file or folder by one person. Repeatable."),
    ] = None,
    cases: Annotated[
        str | None,
        Option("--cases", metavar="PATH", help="A folder of cases, or JSON Lines with id and pair."),
    ] = None,
    others: Annotated[
        list[str] | None,
        Option(
            "--others",
            metavar="PATH",
            help="Texts of the same kind by other people: ten or more, unlabelled.",
        ),
    ] = None,
    reference: options.Reference = None,
    report: Annotated[
        str | None, Option("--report", metavar="FILE", help="Write the case as one HTML page.")
    ] = None,
    overrides: options.Overrides = None,
    format: options.OutputFormat = Format.table,
) -> None:
    """Say whether the author of the known texts wrote each file, as a likelihood ratio."""
    import pyarrow as pa

    import stylo_spark
    from stylo_spark.cli.output import print_rows

    settings = options.overrides_of(overrides)
    found = stylo_spark.verify(
        files or (),
        known or (),
        cases=cases,
        reference=reference,
        others=others or (),
        report=report,
        settings=settings,
    )
    for name, count in Counter(name for each in found for name in each.others_like_known).most_common():
        where = f" in {count} of the cases" if len(found) > 1 else ""
        log.warning(f"{name} reads like the known author{where}. If it is theirs, take it out of --others")
    lists = ("evidence_for", "evidence_against")
    rows = [
        vars(each) | {name: [habit._asdict() for habit in getattr(each, name)] for name in lists}
        for each in found
    ]
    table = pa.Table.from_pylist(rows)
    print_rows(table.select(BRIEF) if format == Format.table else table, format)
    if format == Format.table and len(found) == 1:
        _explain(found[0])


def _explain(found: "Verification") -> None:
    import pyarrow as pa

    from stylo_spark.cli.output import print_rows

    facts = f"There are {found.words:,} questioned words, and {found.known_words:,} known ones "
    facts += f"in {plural(found.known_texts, 'text')}."
    if found.shared_words:
        facts += f" Another {found.shared_words:,} are on both sides, and were left out."
    if found.known_score_low is not None:
        facts += f" Against the rest, each known text scores from {found.known_score_low:.2f} to "
        facts += f"{found.known_score_high:.2f}; the questioned text scores {found.score:.2f}."
    if found.false_alarm is not None and found.same_author is False:
        facts += (
            f" About {found.false_alarm:.1%} of true authors' texts of this length fit as badly or worse."
        )
    if found.others_passed_over:
        names = ", ".join(found.others_passed_over)
        facts += f" These others were passed over, as copies or as of another language: {names}."
    for paragraph in filter(None, (found.conclusion, facts, f"{found.reference}, was the yardstick.")):
        print(f"\n{textwrap.fill(paragraph, 100)}")
    for title, habits in (("For", found.evidence_for), ("Against", found.evidence_against)):
        if habits:
            print()
            rows = pa.Table.from_pylist([habit._asdict() for habit in habits]).drop_columns("view")
            print_rows(rows, title=f"{title} the same author, in occurrences per 1,000 words")
