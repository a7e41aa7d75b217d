"""Small random models with `attn_implementation="kernelmill"`, against eager attention in float32."""

import copy

import pytest
from torch_checks import torch

transformers = pytest.importorskip("transformers", reason="needs the transformers extra")

SIZES = {"vocab_size": 64, "hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2}
SIZES |= {"num_attention_heads": 4, "initializer_range": 0.2, "pad_token_id": 0, "eos_token_id": None}
DECODER = SIZES | {"num_key_value_heads": 2, "head_dim": 16}
CONFIGS = {
    "llama": DECODER,
    "gemma2": DECODER | {"sliding_window": 5, "attn_logit_softcapping": 1.0, "query_pre_attn_scalar": 8},
    # Every expert is used, so that rounding cannot change which are. With few, a router's bias would have
    # too few elements for its error to say anything.
    "gpt_oss": DECODER | {"sliding_window": 5, "num_local_experts": 16, "num_experts_per_tok": 16},
}
ROWS = 20
PADDING = {
    "none": [range(ROWS)] * 2,
    "right": [range(ROWS), range(11)],
    "left": [range(3, ROWS), range(9, ROWS)],
    "both": [range(4, ROWS), range(2, 15)],
    "gaps": [range(ROWS), [*range(5), *range(12, ROWS)]],
}


@pytest.fixture
def biases(ops, monkeypatch):
    """Whether each forward call had an elementwise bias, which only the slower instances take."""
    import kernelmill.transformers

    kernelmill.transformers.register()
    module, seen = kernelmill.transformers.layer, []
    forward = module._forward
    monkeypatch.setattr(module, "_forward", lambda given: seen.append("bias" in given) or forward(given))
    return seen


def models(name, device, kind=transformers.AutoModelForCausalLM, **sizes):
    """Ours and eager attention in bf16, and eager attention in float32, with the same weights."""
    config = transformers.AutoConfig.for_model(name, **sizes or CONFIGS[name])
    exact = kind.from_config(config, attn_implementation="eager").bfloat16().float().to(device).eval()
    ours, rounded = (copy.deepcopy(exact).bfloat16() for _ in range(2))
    ours.set_attn_implementation("kernelmill")
    return ours, rounded, exact


def batch(padding, device):
    mask = torch.tensor([[i in real for i in range(ROWS)] for real in PADDING[padding]], device=device)
    return {"input_ids": torch.randint(1, 64, mask.shape).to(device), "attention_mask": mask.long()}


def assert_as_near_as_eager(results):
    """Each of `results` is (ours, eager's in bf16, eager's in float32)."""
    for ours, rounded, exact in results:
        assert (ours - exact).norm() <= 2 * (rounded - exact).norm() + 0.01 * exact.norm()
        assert (ours - exact).norm() <= 0.15 * exact.norm()


def assert_same_training(three, inputs):
    real = inputs.get("attention_mask", inputs["input_ids"]).bool()
    outputs = [model(**inputs)[0][real].float() for model in three]
    upstream = torch.randn(outputs[0].shape).to(outputs[0])
    for output in outputs:
        output.backward(upstream)
    assert_as_near_as_eager([outputs, *zip(*map(gradients_of, three), strict=True)])


def gradients_of(model):
    # Softmax ignores what is added to every key, so that gradient is nothing but rounding.
    named = (each for name, each in model.named_parameters() if "key.bias" not in name)
    return [each.grad for each in named if each.grad is not None]


@pytest.mark.parametrize("padding", PADDING)
@pytest.mark.parametrize("name", CONFIGS)
def test_logits_and_gradients(biases, device, name, padding):
    assert_same_training(models(name, device), batch(padding, device))
    assert biases == [padding in ("both", "gaps")] * 2


@pytest.mark.parametrize("name", CONFIGS)
def test_packed_sequences(biases, device, name):
    positions = torch.tensor([[*range(7), *range(13)], [*range(19), 0]], device=device)
    inputs = {"input_ids": batch("none", device)["input_ids"], "position_ids": positions, "use_cache": False}
    assert_same_training(models(name, device), inputs)
    assert biases == [False] * 2


def test_a_collators_starts_pack_sequences_where_position_ids_do_not(biases, device):
    ours = models("gemma2", device)[0]
    inputs = {"input_ids": batch("none", device)["input_ids"][:1]}
    inputs["position_ids"] = torch.tensor([[*range(7), *range(13)]], device=device)
    starts = dict.fromkeys(["cu_seq_lens_q", "cu_seq_lens_k"], torch.tensor([0, 7, ROWS], device=device))
    assert torch.equal(
        ours(**inputs, **starts, use_cache=True).logits, ours(**inputs, use_cache=False).logits
    )


@pytest.mark.parametrize("padding", ["none", "right", "both"])
def test_an_encoder(biases, device, padding):
    assert_same_training(models("bert", device, transformers.AutoModel, **SIZES), batch(padding, device))
    assert biases == [False] * 2


@pytest.mark.parametrize(
    ("padding", "cache"), [("none", "dynamic"), ("right", "dynamic"), ("left", "static")]
)
@pytest.mark.parametrize("name", CONFIGS)
def test_generate(biases, device, name, padding, cache):
    inputs, script = batch(padding, device), torch.randint(1, 64, (ROWS + 3,)).tolist()
    options = {
        "max_new_tokens": 3,
        "output_logits": True,
        "return_dict_in_generate": True,
        "disable_compile": True,
    }
    # All three are made to choose the same tokens, so that a near tie cannot part them.
    options.update(
        prefix_allowed_tokens_fn=lambda _, tokens: [script[len(tokens)]], cache_implementation=cache
    )
    logits = [torch.stack(model.generate(**inputs, **options).logits) for model in models(name, device)]
    if padding == "right":  # the first token of a short row comes from its padding
        logits = [each[1:] for each in logits]
    assert_as_near_as_eager([logits])
    assert len(biases) == 6
    assert not any(biases) or cache == "static" or padding == "right"


def test_a_model_that_computes_with_its_mask_gets_the_elements(biases, device):
    ours = models("gemma2", device)[0]
    arguments = {"inputs_embeds": torch.zeros(2, ROWS, 1, device=device), "past_key_values": None}
    arguments["attention_mask"] = batch("left", device)["attention_mask"]
    mask = transformers.masking_utils.create_sliding_window_causal_mask(ours.config, **arguments)
    ours.set_attn_implementation("sdpa")
    assert torch.equal(
        ~mask, ~transformers.masking_utils.create_sliding_window_causal_mask(ours.config, **arguments)
    )
