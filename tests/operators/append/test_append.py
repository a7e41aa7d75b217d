"""fmha_fwd_appendkv against its reference, which also checks that the rest of each cache stays as it was."""

import random
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import kernelmill
from kernelmill.build.compilers.gpus import default_targets, find_gpus
from kernelmill.cli.main import main
from kernelmill.profile.checks import Sampler, compare
from kernelmill.profile.maker import Maker

CONFIG = Path(__file__).with_name("library.yaml")


@pytest.fixture(scope="module")
def append(build_library):
    return kernelmill.load(build_library(CONFIG)).fmha_fwd_appendkv


def made(append, seed=0, **options):
    defaults = {option.name: option.default for option in append.module.OPTIONS}
    problem = append.module.settle(defaults | {"h": 2, "s": 3, "s_k": 9, "d": 16} | options)
    maker = Maker(append.blueprint, append.library.current_target(), "nf", seed, Sampler(everything=True))
    return append.module.inputs(problem, maker)


def assert_right(append, inputs):
    call = append.prepare(**inputs)
    names = [name for name in ("k_cache", "v_cache", "rotated_q", "new_seqlens") if name in call.arguments]
    outputs = {name: call.arguments[name].array for name in names}
    checks = list(
        append.module.checks(inputs, {n: o.dtype for n, o in outputs.items()}, Sampler(everything=True))
    )
    call.run()
    for check in checks:
        assert (deviation := compare(check, outputs[check.output][check.index])).ratio <= 1, deviation.where


def test_drawn_calls(append):
    for seed in range(80):
        draw = random.Random(seed).choice
        hdim, page = draw([8, 24, 59, 64, 256]), draw([0, 0, 1, 5, 16])
        options = {
            **{name: draw([0, 1]) for name in ("rotary_interleaved", "causal", "iperm")},
            "b": draw([1, 3]),
            "h": 4,
            "h_k": draw([1, 4]),
            "s": draw([1, 6]),
            "s_knew": draw([0, 1, 7, 7]),
            "d": hdim,
            "d_v": draw([hdim, 16]),
            "rotary_dim": draw([0, 2, 6, hdim // 4 * 2, -1]),
            "page_block_size": page,
            "cache_batch_idx": 0 if page else draw([0, 1]),
            "s_k": draw([0, 20]),
        }
        assert_right(
            append, made(append, seed, prec=draw(["fp16", "bf16", "fp16_fp8", "bf16_fp8"]), **options)
        )


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize(("rotary_dim", "vector"), [(48, "v8"), (24, "v1")])
def test_vectors_need_whole_vectors_of_angles(append, interleaved, rotary_dim, vector):
    inputs = made(append, d=64, rotary_dim=rotary_dim, rotary_interleaved=interleaved)
    assert append.select(**inputs)[0].endswith(vector)
    assert_right(append, inputs)


@pytest.mark.parametrize(("interleaved", "key"), [(True, [-2, 1, 3, 4, 5]), (False, [-3, 2, 1, 4, 5])])
def test_a_quarter_turn_of_the_first_pair(append, interleaved, key):
    caches, k = np.zeros((2, 1, 1, 2, 5), np.float16), np.arange(1, 6, dtype=np.float16).reshape(1, 1, 1, 5)
    cos, sin = np.float16([[1, 1], [0, 1]]), np.float16([[0, 0], [1, 0]])
    q, lengths = append(*caches, k, k, np.int32([1]), k, cos, sin, interleaved)
    assert caches[:, 0, 0].tolist() == [[[0] * 5, key], [[0] * 5, [1, 2, 3, 4, 5]]]
    assert (q.ravel().tolist(), lengths.tolist()) == (key, [2])


@pytest.mark.parametrize("prec", ["fp16", "bf16"])
def test_every_value_is_stored_as_it_is_and_saturates_in_fp8(append, prec):
    for suffix in ("", "_fp8"):
        inputs = made(append, prec=prec + suffix, b=1, h=1, s=256, s_k=0, d=256)
        inputs["v"].view(np.uint16).flat = np.arange(2**16)
        append(**inputs | {"v_scale": None})
        with np.errstate(invalid="ignore"):
            given = inputs["v"].astype(np.float32)
            wanted = np.clip(given, -240, 240).astype(inputs["v_cache"].dtype) if suffix else given
            np.testing.assert_array_equal(inputs["v_cache"].astype(np.float32), wanted.astype(np.float32))


WRONG = [
    ({}, "cache_seqlens", -3, r"cache_seqlens\[0\] is -3"),
    ({}, "cache_seqlens", 2**31 - 1, "must fit a cache of 12"),
    ({"page_block_size": 4}, "cache_seqlens", 12, "must fit a cache of 12"),
    ({"page_block_size": 4}, "block_table", 6, "names entry 6, but k_cache has 6"),
    ({"cache_batch_idx": 1}, "cache_batch_idx", -1, "names entry -1"),
]


@pytest.mark.parametrize(("options", "name", "value", "message"), WRONG)
def test_a_wrong_place_is_refused_or_on_a_device_writes_nothing(append, options, name, value, message):
    inputs = made(append, rotary_dim=8, **options)
    wide = np.zeros((2, len(inputs["k_cache"]) + 4, *inputs["k_cache"].shape[1:]), np.float16)
    inputs["k_cache"], inputs["v_cache"] = wide[:, 2:-2]
    call = append.prepare(**inputs)
    inputs[name][...] = value
    call.run()
    assert not wide.any()
    with pytest.raises(ValueError, match=message):
        append(**inputs)


def test_other_mistakes_are_named(append):
    inputs = made(append, rotary_dim=8)
    for wrong, message in [
        (
            {"rotary_cos": inputs["rotary_cos"][:11], "rotary_sin": inputs["rotary_sin"][:11]},
            "the call needs 12",
        ),
        ({"rotary_sin": None}, "rotary_sin must be"),
        ({"v_cache": inputs["k_cache"]}, "v_cache overlaps k_cache"),
        ({"k": inputs["k_cache"][:, :, :3]}, "k_cache overlaps k"),
        ({"k_cache": inputs["k_cache"][:1], "v_cache": inputs["v_cache"][:1]}, "cache_entries is 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            append(**inputs | wrong)


@pytest.mark.parametrize("on_gpu", [False, pytest.param(True, marks=pytest.mark.gpu)])
def test_the_profiler_takes_cks_options(build_library, on_gpu):
    if on_gpu and not find_gpus():
        pytest.skip("needs a GPU")
    folder = build_library(CONFIG, *default_targets(find_gpus())[:1] if on_gpu else ())
    sweep = ["--prec=fp16,bf16_fp8", "--d=64,59", "--rotary_interleaved=0,1", "--page_block_size=0,16"]
    words = ["-b=3", "-h=4", "-h_k=2", "-s=3", "-s_k=40", "-s_knew=5", "-rotary_dim=32", "-repeat=1", *sweep]
    result = CliRunner().invoke(main, ["profile", "fmha_fwd_appendkv", "--lib", str(folder), *words])
    assert result.exit_code == 0, result.output
    assert "16 passed" in result.output
