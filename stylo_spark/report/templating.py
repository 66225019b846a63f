"""The pages' templates, and how they write numbers. Whatever they are given is escaped."""

from functools import cache
from importlib import resources

from jinja2 import Environment, StrictUndefined, Template

from stylo_spark.progress import plural


@cache
def page_template(name: str) -> Template:
    """Compiles a page."""
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(plural=plural, percent=_percent, chance=_chance, number="{:,}".format)
    return environment.from_string(template_text(name))


def template_text(name: str) -> str:
    """Reads a file of the folder `templates`."""
    return (resources.files(__package__) / "templates" / name).read_text("utf-8")


def _chance(probability: float) -> str:
    """Rounded down and never certain, as in the page's tables."""
    if probability > 0.99:
        return "over 99%"
    return "under 1%" if probability < 0.01 else f"{int(100 * probability + 1e-9)}%"


def _percent(share: float) -> str:
    """Rounding never turns a few into none, or nearly all into all."""
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"
