"""Settings of the training loop."""

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from amended.settings import Settings


class TrainingSettings(Settings):
    """How one phase is optimised: AdamW, linear warm-up, cosine decay and early stopping."""

    epochs: NonNegativeInt = 3
    """The most passes over the training rows."""
    max_steps: PositiveInt | None = None
    """The most optimiser steps, if that comes first."""
    batch_size: PositiveInt = 64
    """Rows in a batch, summed over all workers."""
    gradient_accumulation: PositiveInt = 1
    """Batches per optimiser step."""
    learning_rate: PositiveFloat = 1e-4
    """The peak of the schedule."""
    warmup_share: float = Field(0.1, ge=0, le=1)
    """The share of all steps over which the learning rate rises."""
    weight_decay: NonNegativeFloat = 0.01
    """Applied to matrices, not to biases and scales."""
    max_gradient_norm: PositiveFloat | None = 1.0
    """Gradients are clipped to this norm; null turns clipping off."""
    validations_per_epoch: PositiveInt = 1
    """How often the held-out loss is measured."""
    patience: PositiveInt = 3
    """Validations in a row without a better loss before training stops."""
    seed: NonNegativeInt = 0
    """Decides the held-out split, the order of batches and dropout."""
