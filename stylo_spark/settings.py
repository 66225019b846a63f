"""Typed settings and their defaults. docs/settings.md describes each."""

import codecs
from encodings.aliases import aliases
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

MOST_HANDS = 8


def encoding_name(name: str) -> str:
    """One spelling for each encoding: that of Python's module for it."""
    name = codecs.lookup(name).name.replace("-", "_").removesuffix("_sig")
    return aliases.get(name, name)


class Section(BaseModel):
    """One table of the settings file."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Input(Section):
    encodings: tuple[str, ...] = ()
    id_column: str = Field(default="id", min_length=1)
    text_column: str = Field(default="text", min_length=1)
    author_column: str = Field(default="author", min_length=1)
    work_column: str = Field(default="work", min_length=1)
    pool_column: str = Field(default="pool", min_length=1)
    path_column: str = Field(default="path", min_length=1)
    keep_columns: tuple[str, ...] = ()
    sender_as_author: bool = False
    max_text_mb: float = Field(default=256, gt=0, le=1024)
    max_memory_mb: int = Field(default=1500, ge=500)
    max_seconds: float = Field(default=120, gt=0)
    part_mb: float = Field(default=24, gt=0)
    max_stream_parts: int = Field(default=8, ge=1)

    @field_validator("encodings")
    @classmethod
    def _python_names(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        try:
            return tuple(dict.fromkeys(map(encoding_name, names)))
        except LookupError as error:
            raise ValueError(str(error)) from None

    @property
    def max_text_bytes(self) -> int:
        """The setting `max_text_mb`, in bytes."""
        return int(self.max_text_mb * 2**20)

    @property
    def part_bytes(self) -> int:
        """The setting `part_mb`, in bytes."""
        return max(1, int(self.part_mb * 2**20))


class MarkerSettings(Section):
    function_words: str | None = None
    background: str | None = None
    punctuation: bool = True
    exclude: str | None = None


class SearchSettings(Section):
    top: int = Field(10, ge=1, le=1000)
    queries: Literal["all", "questioned"] = "all"


class ModelSettings(Section):
    vocabulary: int = Field(3000, ge=10, le=10_000)
    shrinkage: float = Field(0.3, ge=0.01, le=1)
    passages: int = Field(24_000, ge=100)
    refit_share: float = Field(0.1, ge=0)
    reference: str | None = None


class VerdictSettings(Section):
    authors: tuple[str, ...] = ()
    closed: bool = False
    threshold: float = Field(0.8, gt=0, lt=1)
    strangers: float = Field(0.3, gt=0, lt=1)
    min_words: int = Field(100, ge=1)
    evidence: int = Field(10, ge=1, le=100)


class LeakSettings(Section):
    copies: bool = True
    copy_share: float = Field(0.8, gt=0, le=1)
    passages: bool = True
    passage_words: int = Field(20, ge=20)


class ParagraphSettings(Section):
    window: int | None = Field(None, ge=1, le=1_000_000)
    hands: int | None = Field(None, ge=1, le=MOST_HANDS)
    fits: int = Field(100, ge=1, le=10_000)
    training_words: int = Field(1_500_000, ge=100_000)
    evaluation_authors: int = Field(8, ge=2, le=30)
    evaluation_words: int = Field(100_000, ge=1000)
    evaluation_min_words: int = Field(40, ge=1)


class SparkSettings(Section):
    partitions: int | None = Field(None, ge=1)


class Settings(Section):
    """Methods declare their own settings, whose tables are kept here as extra fields."""

    model_config = ConfigDict(extra="allow")

    methods: tuple[str, ...] = ()
    seed: int = Field(0, ge=0)
    input: Input = Input()
    markers: MarkerSettings = MarkerSettings()
    search: SearchSettings = SearchSettings()
    models: ModelSettings = ModelSettings()
    verdicts: VerdictSettings = VerdictSettings()
    leaks: LeakSettings = LeakSettings()
    paragraphs: ParagraphSettings = ParagraphSettings()
    spark: SparkSettings = SparkSettings()
