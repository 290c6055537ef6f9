"""The reports that our libraries would send to their makers. They are off unless the user says."""

import os

OFF = {"MLFLOW_DISABLE_TELEMETRY": "true", "HF_HUB_DISABLE_TELEMETRY": "1"}


def environment() -> dict[str, str]:
    """The variables for this process and its workers. The libraries read them on import."""
    return {name: os.environ.get(name) or off for name, off in OFF.items()}
