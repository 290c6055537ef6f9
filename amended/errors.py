"""The errors that the command line explains without a traceback."""


class AmendedError(Exception):
    """A failure with a known cause, such as a storage outage. Commands exit with 1."""


class InputError(AmendedError, ValueError):
    """Bad usage or input; the message names the file, row and cause. Commands exit with 2."""


class ReplacedError(AmendedError):
    """A stored table was replaced or removed while it was being read."""
