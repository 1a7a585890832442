"""embed: a frozen pretrained network's embedding, into the discriminant of stats."""

from dataclasses import dataclass
from typing import Self

from asc.base.schema import setting
from asc.systems.contract import Training, register_system
from asc.systems.linear import Discriminant


@dataclass(frozen=True)
class EmbedOptions:
    """Stage 8: a frozen pretrained model, into a linear classifier."""

    model: str = setting(
        "MIT/ast-finetuned-audioset-10-10-0.4593", "A Hugging Face name, or a local folder."
    )
    shrinkage: float = setting(0.05, "Of the covariance towards its diagonal.", 1e-3, 1)
    copies: int = setting(10, "Copies, each trained without one part of the recordings.", 2, 20)


@register_system(
    "embed",
    reads=["embedding"],
    settings=EmbedOptions,
    trains_with=["embed.shrinkage"],
    applies_with=[],
    copies="embed.copies",
    is_default=False,
)
@dataclass(frozen=True)
class Embed(Discriminant):
    @classmethod
    def train(cls, data: Training) -> Self:
        return cls.fit(data.clips, ["embedding"], data.settings.embed.shrinkage)
