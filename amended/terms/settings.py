"""The settings of finding terms."""

from pydantic import PositiveInt

from amended.settings import Settings

DEFAULT_MODEL = "builtin:fast"
"""The model only reorders everyday words and picks among definitions, so speed counts for more."""
TERMS_TO_DISCOVER = 100
"""How many terms `discover` and `compare` take by default, since they embed many uses of each."""


class TermSettings(Settings):
    """The `terms:` section."""

    top: PositiveInt | None = None
    """How many terms to give. By default, as many as are likely to be terms."""
