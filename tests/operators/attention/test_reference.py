"""The float64 references themselves, against known answers, scalar loops and finite differences."""

import importlib
import math
from dataclasses import replace

import numpy as np
import pytest

from kernelmill.blueprint.load import load_blueprint
from kernelmill.library.modules import operator_module
from kernelmill.paths import BLUEPRINTS


def sibling(operator, name):
    package = operator_module(load_blueprint(BLUEPRINTS / f"{operator}.yaml")).__package__
    return importlib.import_module(f"{package}.{name}")


masks, philox, reference = (sibling("fmha_fwd", name) for name in ("masks", "philox", "reference"))
ONES = 0xFFFFFFFF
PI = ((0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344), (0xA4093822, 0x299F31D0))


@pytest.mark.parametrize(
    ("rounds", "counter", "key", "words"),
    [  # Random123's known-answer vectors
        (7, (0,) * 4, (0, 0), "5f6fb709 0d893f64 4f121f81 4f730a48"),
        (7, (ONES,) * 4, (ONES, ONES), "5207ddc2 45165e59 4d8ee751 8c52f662"),
        (7, *PI, "4dfccaba 190a87f0 c47362ba b6b5242a"),
        (10, *PI, "d16cfe09 94fdcceb 5001e420 24126ea1"),
    ],
)
def test_philox_gives_the_published_words(rounds, counter, key, words):
    assert " ".join(f"{word:08x}" for word in philox.philox4x32(counter, key, rounds)) == words


def test_each_score_takes_its_own_byte_of_one_philox_call():
    seed, offset, stream = 0x1122334455667788, 0x99AABBCCDDEEFF00, 5
    found = philox.random_bytes(seed, offset, stream, np.arange(16, 36), np.arange(20))
    key = (0x55667788, 0x11223344 ^ 0x99AABBCC)
    for (row, j), byte in np.ndenumerate(found):
        i = row + 16
        words = philox.philox4x32((i & ~9, j & ~9, stream, 0xDDEEFF00), key, 7)
        assert byte == words.astype("<u4").tobytes()[4 * (i % 2 + i // 8 % 2 * 2) + j % 2 + j // 8 % 2 * 2]


def random_head(queries=5, keys=7, mask="0", **options):
    random = np.random.default_rng(0)
    q, k, v = (random.standard_normal(shape) for shape in ((queries, 3), (keys, 3), (keys, 4)))
    return reference.Head(q, k, v, 0.7, masks.parse_mask(mask), **options)


@pytest.mark.parametrize(
    ("mask", "picture"),
    [
        ("0", "##### ##### #####"),
        ("t", "#.... ##... ###.."),
        ("1", "#.... ##... ###.."),
        ("b", "###.. ####. #####"),
        ("2", "###.. ####. #####"),
        ("b", ".. .. .. #. ##"),
        ("t:1,1", "##... ###.. .###."),
        ("b:0,-1", "..### ...## ....#"),
        ("xt:2", "#.... ##... .##.."),
        ("xb:3", ".###. ..### ...##"),
        ("xb:0", "###.. ####. #####"),
        ("xt:-1", "#.... ##... ###.."),
        ("g:2,3", "###.. ####. .####"),
    ],
)
def test_masks_show_the_keys_in_their_picture(mask, picture):
    rows = picture.split()
    head = random_head(len(rows), len(rows[0]), mask)
    seen = np.isfinite(head.scores(head.rows, head.keys))
    assert ["".join(".#"[int(cell)] for cell in row) for row in seen] == rows
    counted = sibling("fmha_fwd", "problems").visible_keys(mask, *seen.shape)
    assert counted.tolist() == [row.count("#") for row in rows]


@pytest.mark.parametrize(
    "mask", ["", "causal", "t:1", "t:1,2,3", "b:-2,0", "x:3", "g:-1,2", "3", f"t:{2**70},0"]
)
def test_a_misspelt_mask_is_refused(mask):
    with pytest.raises(ValueError, match="is no mask"):
        masks.parse_mask(mask)


@pytest.mark.parametrize(("mask", "shift"), [("0", 2), ("t:-1,-1", 0), ("b:-1,-1", 2)])
def test_forward_equals_a_scalar_loop(mask, shift):
    head = random_head(mask=mask, slope=0.3, bias=np.arange(35.0).reshape(5, 7) / 20, dropout=0.25, seed=3)
    o, lse = reference.forward(head, head.rows)
    randval = head.randval(head.rows, head.keys)
    for i in range(5):
        weights = [
            math.exp(0.7 * sum(head.q[i] * head.k[j]) + head.bias[i, j] - 0.3 * abs(i + shift - j))
            for j in range(7)
        ]
        kept = [weights[j] * head.v[j] / 0.75 for j in range(7) if randval[i, j] <= 191]
        assert lse[i] == pytest.approx(math.log(sum(weights)))
        assert o.value[i] == pytest.approx(sum(kept) / sum(weights))


def test_a_row_that_sees_no_key_gives_zeros_and_minus_infinity():
    head = random_head(5, 2, "b")
    o, lse = reference.forward(head, head.rows)
    assert not o.value[:3].any()
    assert lse[:3].tolist() == [-math.inf] * 3
    assert not reference.Backward(head, np.ones((5, 4)), o.value, lse).dq(head.rows).value[:3].any()


@pytest.mark.parametrize("mask", ["0", "t", "b:2,1"])
@pytest.mark.parametrize("shape", [(5, 7), (7, 3)])
@pytest.mark.parametrize(
    "options", [{}, {"slope": 0.4}, {"dropout": 0.48, "seed": 1234, "offset": 12}], ids=str
)
def test_backward_equals_finite_differences(mask, shape, options):
    random = np.random.default_rng(1)
    head = random_head(*shape, mask, bias=random.standard_normal(shape), **options)
    do = random.standard_normal((shape[0], 4))
    o, lse = reference.forward(head, head.rows)
    backward = reference.Backward(head, do, o.value, lse)
    gradients = {"q": backward.dq(head.rows).value, "bias": backward.dscores(head.rows, head.keys)}
    gradients |= {"k": backward.dk(head.keys).value, "v": backward.dv(head.keys).value}

    def loss(name, index, step):
        moved = getattr(head, name).copy()
        moved[index] += step
        return np.sum(do * reference.forward(replace(head, **{name: moved}), head.rows)[0].value)

    for name, gradient in gradients.items():
        for index, value in np.ndenumerate(gradient):
            assert (loss(name, index, 1e-6) - loss(name, index, -1e-6)) / 2e-6 == pytest.approx(
                value, abs=1e-7
            )


def test_norm_by_hand():
    norm = sibling("add_rmsnorm2d_rdquant", "reference").add_rmsnorm2d_rdquant
    a, b = np.array([[1.0, -3], [2, -2]]), np.array([[2.0, -1], [-2, 2]])
    qy, yscale, x = norm(a, b, np.array([1.0, 2]), eps=3.5, qmax=127)
    assert x.tolist() == [[3, -4], [0, 0]]
    assert yscale.tolist() == [2 / 127, 0]
    assert qy == pytest.approx(np.array([[0.75 * 127 / 2, -127], [0, 0]]))
