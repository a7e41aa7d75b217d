"""After `register()`, a model of Hugging Face's transformers takes `attn_implementation="kernelmill"`."""

from transformers import AttentionInterface, AttentionMaskInterface

from kernelmill.transformers.layer import attention
from kernelmill.transformers.masks import make_mask

__all__ = ["register"]


def register() -> None:
    AttentionInterface.register("kernelmill", attention)
    # Without a mask function of the same name, a model would drop its padding mask.
    AttentionMaskInterface.register("kernelmill", make_mask)
