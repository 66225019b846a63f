"""The methods that attribute paragraphs."""

from stylo_spark.errors import InputError
from stylo_spark.methods.paragraphs.chain import Chain
from stylo_spark.methods.paragraphs.method import ParagraphMethod
from stylo_spark.methods.paragraphs.svm import TagwordSvm
from stylo_spark.progress import log
from stylo_spark.settings import Settings

# The most trusted first.
_ALL: list[type[ParagraphMethod]] = [Chain, TagwordSvm]
PARAGRAPH_METHODS = {each.name: each for each in _ALL}


def chosen_paragraph_methods(settings: Settings, strict: bool) -> list[ParagraphMethod]:
    """Makes the chosen methods. Unless `strict`, it ignores other commands', as they share settings."""
    asked = [name.strip().lower() for name in settings.methods]
    if unknown := [name for name in asked if name not in PARAGRAPH_METHODS]:
        if strict:
            choices = " or ".join(PARAGRAPH_METHODS)
            raise InputError(f"{unknown[0]!r} is not a method for paragraphs; choose {choices}")
        log.warning(f"Passing over {', '.join(unknown)} in the settings: not for paragraphs")
    chosen = [name for name in PARAGRAPH_METHODS if name in asked] or list(PARAGRAPH_METHODS)
    return [PARAGRAPH_METHODS[name](settings) for name in chosen]
