"""Small PyTorch models with random weights that look trained."""

from collections.abc import Callable
from typing import Any

import torch
from transformers import LlamaConfig, LlamaForCausalLM

ENCODER = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}
TOKENS = {"vocab_size": 256, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
DECODER = {**ENCODER, **TOKENS, "max_position_embeddings": 256, "num_key_value_heads": 2}


@torch.no_grad()
def seeded(make: Callable[..., torch.nn.Module], *args: Any, **options: Any) -> torch.nn.Module:
    """Fresh models have zero biases and unit norms, which an optimizer would delete."""
    torch.manual_seed(0)
    model = make(*args, **options).eval()
    for name, parameter in model.named_parameters():
        if parameter.numel() and (parameter == parameter.flatten()[0]).all():
            parameter.add_(0.1 * torch.randn_like(parameter))
        elif parameter.ndim >= 2 and "A_log" not in name:  # Mamba's decay rates are no matrix
            parameter.normal_(0, parameter[0].numel() ** -0.5)
    for name, buffer in model.named_buffers():
        if name.endswith("running_mean"):
            buffer.normal_(0, 0.1)
        elif name.endswith("running_var"):
            buffer.uniform_(0.5, 1.5)
    return model


def llama() -> torch.nn.Module:
    return seeded(LlamaForCausalLM, LlamaConfig(**DECODER))
