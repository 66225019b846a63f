from typing import Annotated

from typer import Option

from stylo_spark.cli.options import Format, OutputFormat, StoredOut
from stylo_spark.progress import log, plural


def prune(
    out: StoredOut,
    keep: Annotated[int, Option("--keep", metavar="N", help="Keep the last N runs of each command.")] = 7,
    grace_days: Annotated[
        float,
        Option("--grace-days", metavar="DAYS", min=0, help="Keep the counts of crashed runs for this long."),
    ] = 7,
    dry_run: Annotated[bool, Option("--dry-run", help="List what would go, and remove nothing.")] = False,
    format: OutputFormat = Format.table,
) -> None:
    """Remove old runs, and what failed runs left behind."""
    import pyarrow as pa

    from stylo_spark.cli.output import print_rows
    from stylo_spark.store import pruning

    pruned = pruning.prune(out, keep, grace_days, dry_run)
    groups = {f"runs/{run_id}": entries for run_id, entries in pruned.runs.items()}
    groups |= {"tables": pruned.logs, "cache": pruned.cache, ".": pruned.leftovers}
    groups = {folder: entries for folder, entries in groups.items() if entries}
    counts = [len(entries) for entries in groups.values()]
    sizes = [sum(entry.size for entry in entries) for entries in groups.values()]
    if groups or format != Format.table:
        print_rows(pa.table({"folder": list(groups), "files": counts, "bytes": sizes}), format)
    if pruned.cache_in_use:
        log.info(f"Left unused cache files for a later prune: {pruned.cache_in_use}")
    verb = "Would remove" if dry_run else "Removed"
    total = f"{plural(sum(counts), 'file')} and {sum(sizes) / 1e6:,.1f} MB in all"
    log.info(f"{verb} {plural(len(pruned.runs), 'run')}; {total}")
