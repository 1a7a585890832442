"""Pooled layers of a frozen Hugging Face audio model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import soxr
import torch
from torch.nn.functional import gelu, layer_norm

from asc.base.arrays import Floats
from asc.base.device import choose_device
from asc.base.errors import AscError
from asc.base.schema import Compute


class Embedding:
    def __init__(self, name: str, rate: int, compute: Compute) -> None:
        try:
            import transformers
        except ImportError as error:
            raise AscError(
                "embed needs the transformers package. In a checkout, run utils/install.sh embed."
            ) from error
        transformers.logging.disable_progress_bar()
        transformers.logging.set_verbosity_error()
        safe = {"trust_remote_code": False}
        try:
            self._extractor = transformers.AutoFeatureExtractor.from_pretrained(name, **safe)
            model = transformers.AutoModel.from_pretrained(name, use_safetensors=True, **safe)
        except (OSError, ValueError) as error:
            cause = str(error).splitlines()[0]
            raise AscError(f"embed.model '{name}' could not be loaded: {cause}") from error
        self._rate, self._device = rate, choose_device(compute)
        self._is_whisper = model.config.model_type == "whisper"
        self._seconds = 5 if self._is_whisper else 10  # AudioSet's models know clips of 10 s
        self._model = (model.encoder if self._is_whisper else model).eval().to(self._device.place)

    def __call__(self, samples: Floats) -> Floats:
        """(segments, 3 × the model's width)."""
        rate = self._extractor.sampling_rate
        samples = soxr.resample(samples, self._rate, rate)
        samples = np.pad(samples, (0, max(0, rate // 10 - len(samples))))
        count = max(1, int(np.ceil(len(samples) / (self._seconds * rate) - 0.02)))
        return np.stack([self._pooled(part, rate) for part in np.array_split(samples, count)])

    def _pooled(self, samples: Floats, rate: int) -> Floats:
        unpadded = {"padding": "longest"} if self._is_whisper else {}
        inputs = self._extractor(samples, sampling_rate=rate, return_tensors="pt", **unpadded)
        inputs, pooled = inputs.to(self._device.place), []
        with torch.inference_mode(), self._device.autocast():
            for hidden in (
                self._whisper_layers(inputs) if self._is_whisper else self._last_layers(inputs)
            ):
                frames = layer_norm(hidden[0].float(), hidden.shape[-1:])
                pooled.append(torch.cat([frames.mean(0), frames.std(0), frames.amax(0)]))
        return torch.stack(pooled).mean(0).cpu().numpy()

    def _last_layers(self, inputs: Any) -> Iterator[torch.Tensor]:
        states = self._model(**inputs, output_hidden_states=True).hidden_states
        yield from states[-max(1, len(states) // 3) :]

    def _whisper_layers(self, inputs: Any) -> Iterator[torch.Tensor]:
        """The second quarter of the encoder; later layers are about speech.

        Its own forward pass insists on 30 s of input, which would cost six times as much.
        """
        encoder, depth = self._model, len(self._model.layers)
        hidden = gelu(encoder.conv2(gelu(encoder.conv1(inputs.input_features)))).mT
        hidden = hidden + encoder.embed_positions.weight[: hidden.shape[1]]
        for number, layer in enumerate(encoder.layers[: max(1, depth // 2)], 1):
            hidden = layer(hidden, None)
            if number >= depth // 4:
                yield hidden
