"""The commands that run a pipeline: run, evaluate, coauthors and hands."""

from functools import partial
from typing import Annotated

from typer import Argument, Context, Option

import stylo_spark
from stylo_spark.cli import options
from stylo_spark.cli.options import overrides_of, spark_of
from stylo_spark.cli.outcome import recorded


def run(
    context: Context,
    corpus: options.Corpus,
    out: options.Out,
    labels: options.Labels = None,
    questioned: options.Questioned = None,
    method: options.Methods = None,
    authors: options.Authors = None,
    closed: options.Closed = False,
    reference: options.Reference = None,
    config: options.Config = None,
    overrides: options.Overrides = None,
    master: options.Master = None,
    summary: options.Summary = None,
    refit: options.Refit = False,
    force: options.Force = False,
) -> None:
    """The main job: count, model, rank and attribute every text."""
    given = corpus, out, spark_of(context, master), labels, questioned or (), method
    job = partial(
        stylo_spark.run,
        *given,
        config=config,
        authors=authors,
        closed=closed,
        reference=reference,
        refit=refit,
        force=force,
    )
    result = recorded(summary, lambda: job(settings=overrides_of(overrides)))

    from stylo_spark.cli.summary import say_where, summarise

    summarise(result)
    if result.state["folds"] and result.state["shard_authors"]:
        example = "verdicts"
    else:
        example = "clusters" if len(result.table("clusters", ["size"])) else "neighbours LIMIT 20"
    say_where(result, f"SELECT * FROM {example}")


def evaluate(
    context: Context,
    corpus: options.Corpus,
    out: options.Out,
    labels: options.Labels = None,
    questioned: options.Questioned = None,
    method: options.Methods = None,
    paragraphs: Annotated[bool, Option("--paragraphs", help="Evaluate the paragraph-level methods.")] = False,
    authors: options.Authors = None,
    closed: options.Closed = False,
    reference: options.Reference = None,
    config: options.Config = None,
    overrides: options.Overrides = None,
    master: options.Master = None,
    summary: options.Summary = None,
    refit: options.Refit = False,
    force: options.Force = False,
) -> None:
    """Measure each method's accuracy on the labelled texts, with whole works held out."""
    given = corpus, out, spark_of(context, master), labels, questioned or (), method
    job = partial(
        stylo_spark.evaluate,
        *given,
        config=config,
        authors=authors,
        closed=closed,
        reference=reference,
        refit=refit,
        force=force,
        paragraphs=paragraphs,
    )
    result = recorded(summary, lambda: job(settings=overrides_of(overrides)))

    from stylo_spark.cli.experiments import print_experiments
    from stylo_spark.cli.paragraph_experiments import print_contests
    from stylo_spark.cli.summary import say_where

    (print_contests if paragraphs else print_experiments)(result)
    say_where(result, "SELECT * FROM metrics WHERE author IS NULL")


def coauthors(
    context: Context,
    corpus: options.Corpus,
    out: options.Out,
    questioned: options.Questioned = None,
    authors: options.Authors = None,
    window: Annotated[
        int | None, Option("--window", metavar="N", help="Stretches of N words for paragraphs, as in plays.")
    ] = None,
    labels: options.Labels = None,
    method: options.Methods = None,
    reference: options.Reference = None,
    config: options.Config = None,
    overrides: options.Overrides = None,
    master: options.Master = None,
    summary: options.Summary = None,
) -> None:
    """Say who wrote each paragraph of co-authored texts, given texts that each candidate wrote alone."""
    given = corpus, out, spark_of(context, master), labels, questioned or (), method
    job = partial(
        stylo_spark.coauthors, *given, config=config, authors=authors, window=window, reference=reference
    )
    result = recorded(summary, lambda: job(settings=overrides_of(overrides)))

    from stylo_spark.cli.paragraph_summary import summarise_paragraphs
    from stylo_spark.cli.summary import say_where

    summarise_paragraphs(result)
    say_where(result, "SELECT * FROM paragraphs")


def hands(
    context: Context,
    corpus: Annotated[str, Argument(metavar="CORPUS", help="A text, a folder of texts or a file of rows.")],
    out: options.Out,
    hands: Annotated[
        int | None, Option("--hands", metavar="N", help="How many wrote it, if you know.")
    ] = None,
    reference: options.Reference = None,
    config: options.Config = None,
    overrides: options.Overrides = None,
    master: options.Master = None,
    summary: options.Summary = None,
) -> None:
    """Say how many people wrote each text, and which parts, with no solo texts."""
    given = corpus, out, spark_of(context, master)
    job = partial(stylo_spark.hands, *given, config=config, hands=hands, reference=reference)
    result = recorded(summary, lambda: job(settings=overrides_of(overrides)))

    from stylo_spark.cli.paragraph_summary import summarise_hands
    from stylo_spark.cli.summary import say_where

    summarise_hands(result)
    say_where(result, "SELECT * FROM hands")
