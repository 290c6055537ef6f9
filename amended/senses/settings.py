"""The settings of the stages that tag, and the files in which they keep what the tagger knew."""

from pydantic import Field

from amended.settings import Settings

GLOSSARY_USED, EXAMPLES_USED = "_glossary.parquet", "_examples.parquet"


class TagSettings(Settings):
    """The `tag:` and `senses:` sections, which take their glossary and examples from `inputs`."""

    threshold: float | None = Field(default=None, ge=0, le=1)
    """The probability that a sense must reach. By default it must be likelier than no sense."""
