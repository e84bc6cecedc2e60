"""Embeddings from a language model's own hidden states: the vectors that it holds for a text while reading it.

Replies are cached under the parameters that the user set, so the defaults and the method here may never change.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from transformers import AutoModel, AutoTokenizer

from ...common.exchange import Call, Reply, Usage
from ..base import CallError, Fault
from ..settings import Model
from .in_process import best_device, show_only_downloads


class _Tokens(NamedTuple):
    ids: list[int]
    first_of_text: int
    """Where the text's own tokens begin, after the start token and the prompt."""


class HiddenStates:
    """Gives a vector for each text, from one layer of a decoder model."""

    def __init__(self, model: Model) -> None:
        show_only_downloads()
        device, source = best_device(model), {"revision": model.revision, "trust_remote_code": False}
        self.batch_size = 32 if device == "cpu" else 256
        self._name = model.model
        self._tokenizer: Any = AutoTokenizer.from_pretrained(model.model, **source)
        network: Any = AutoModel.from_pretrained(model.model, dtype=model.params.get("dtype", "auto"), **source)
        self._network = network.to(device).eval()
        config = network.config.get_text_config()
        self._layers: int = config.num_hidden_layers
        self._context = getattr(config, "max_position_embeddings", None)
        # A decoder's states at the very first position are nearly the same for any token, so no word may stand there.
        starts = (self._tokenizer.bos_token_id, self._tokenizer.eos_token_id)
        self._start = [token for token in starts if token is not None][:1]

    @torch.inference_mode()
    def answer(self, calls: Sequence[Call]) -> list[Reply | CallError]:
        params = calls[0].form.params
        layer = params.get("layer", -1)
        if not -self._layers - 1 <= layer <= self._layers:
            cure = f"Set params.layer to a number from 0 to {self._layers}."
            return [CallError(Fault.FATAL, f"{self._name} has no layer {layer}.", cure) for _ in calls]
        texts = [self._tokens(str(params.get("prompt", "")), call.messages[-1].content) for call in calls]
        readable = [text for text in texts if isinstance(text, _Tokens)]
        states = iter(self._states(readable, layer) if readable else ())
        pooling = params.get("pooling", "mean")
        return [self._reply(text, next(states), pooling) if isinstance(text, _Tokens) else text for text in texts]

    def _tokens(self, prompt: str, text: str) -> _Tokens | CallError:
        # Most tokenizers keep a word whole only after a space, as it stands in a sentence.
        prompt = prompt or " "
        encoded = self._tokenizer(prompt + text, add_special_tokens=False, return_offsets_mapping=True)
        in_prompt = sum(end <= len(prompt) for _, end in encoded["offset_mapping"])
        tokens = _Tokens([*self._start, *encoded["input_ids"]], len(self._start) + in_prompt)
        if tokens.first_of_text == len(tokens.ids) or (self._context and len(tokens.ids) > self._context):
            return CallError(Fault.BAD_REQUEST, f"a text is empty, or longer than {self._name} can read.")
        return tokens

    def _states(self, texts: Sequence[_Tokens], layer: int) -> torch.Tensor:
        """Texts are padded at their ends, which a decoder's earlier positions cannot see."""
        width, device = max(len(text.ids) for text in texts), self._network.device
        ids = torch.tensor([text.ids + [0] * (width - len(text.ids)) for text in texts], device=device)
        mask = torch.tensor([[1] * len(text.ids) + [0] * (width - len(text.ids)) for text in texts], device=device)
        output = self._network(input_ids=ids, attention_mask=mask, output_hidden_states=True)
        return output.hidden_states[layer].float().cpu()

    def _reply(self, text: _Tokens, states: torch.Tensor, pooling: str) -> Reply:
        own = states[text.first_of_text : len(text.ids)]
        vector = own.mean(0) if pooling == "mean" else own[-1]
        return Reply(
            vector=vector.numpy().astype("<f4").tobytes(), usage=Usage(len(text.ids), 0), served_model=self._name
        )
