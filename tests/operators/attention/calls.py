"""Attention calls for the tests: one from its sizes, and one at random from an instance's trait values."""

import importlib
import random
import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from operators.harness import Case

from kernelmill.profile import Sampler

NO_PAGE = 2**30  # in a block table past a sequence's keys, where reading through it faults


@dataclass(frozen=True)
class Attention:
    """`queries`, `keys` and `slots` have a length for each sequence. `keys` are the real ones."""

    queries: tuple
    keys: tuple
    slots: tuple | None = None
    group: bool = False
    heads: tuple = (2, 2)
    dims: tuple = (64, 64)
    dtype: str = "fp16"
    layout: str = "aligned"
    transposed: tuple = ()  # names of tensors whose rows, not their last dimension, are contiguous
    broadcast_kv: bool = False
    mask: str = "0"
    scale: float | None = None
    bias: str = "none"
    dropout: float = 0.0
    philox: tuple = (0, 0)
    philox_on_device: bool = False
    randval: bool = False
    longest: bool = True  # whether group mode is told max_seqlen_q and max_seqlen_k
    strays: tuple = (0, 0)  # in group mode, the rows before the first sequence and after the last
    softcap: float = 0.0
    sinks: bool = False
    chunk: int = 0
    leftpad: tuple | None = None
    bias_type: str | None = None
    bias_by_key: bool = False  # one row for all queries, as a padding mask has
    edit: Callable | None = None
    # The forward's.
    lse: bool = True
    page_size: int = 0
    spare_pages: int = 0  # unused columns at the block table's end
    num_splits: int | None = None
    fp8_cache: bool = False
    # The backward's.
    dbias: bool = False
    deterministic: bool = False
    exact_lse: bool = True
    edit_gradient: Callable | None = None

    def forward(self, buffers, module):
        inputs, (rows, _) = self._shared(buffers, module), self._shapes()
        inputs["out"] = self._output(buffers, "o", (*rows, self.dims[1]))
        inputs["lse"] = self.lse and buffers.output("lse", rows, "fp32", self.layout)
        return inputs | {"num_splits": self.num_splits}

    def backward(self, buffers, module):
        inputs, (rows, key_rows) = self._shared(buffers, module), self._shapes()
        inputs |= {name: self._input(buffers, name, (*rows, self.dims[1])) for name in ("do", "o")}
        inputs["lse"] = buffers.random("lse", rows, "fp32", self.layout)
        if not buffers.blank:
            module.fill_saved(inputs, Sampler(everything=bool(self.exact_lse or self.chunk or self.leftpad)))
        inputs |= {f"d{name}": self._output(buffers, f"d{name}", inputs[name].shape) for name in "qkv"}
        inputs["dbias"] = self.dbias and self._output(buffers, "dbias", (*rows, key_rows[2]), self.bias_type)
        if self.sinks:
            inputs["dsinks"] = buffers.output("dsinks", self.heads[:1], "fp32")
        if self.edit_gradient and not buffers.blank:
            self.edit_gradient(inputs["do"])
        return inputs | {"deterministic": self.deterministic}

    def case(self, direction, name, seed=None, **options):
        make = self.forward if direction == "fwd" else self.backward
        return Case(name, f"fmha_{direction}", make, seed or zlib.crc32(name.encode()), **options)

    def _shapes(self):
        slots = self.slots or self.keys
        combine = (lambda lengths: sum(lengths) + sum(self.strays)) if self.group else max
        entries, total_k = 1 if self.group else len(self.queries), combine(slots)
        if self.page_size:
            total_k = -(-max(slots) // self.page_size) * self.page_size
        return (entries, self.heads[0], combine(self.queries)), (entries, self.heads[1], total_k)

    def _input(self, buffers, name, shape, element=None):
        if self.fp8_cache and name in ("k", "v"):
            element = "fp8"
        return buffers.random(name, shape, element or self.dtype, self.layout, name in self.transposed)

    def _output(self, buffers, name, shape, element=None):
        return buffers.output(name, shape, element or self.dtype, self.layout, name in self.transposed)

    def _shared(self, buffers, module):
        rows, key_rows = self._shapes()
        inputs = {
            "q": self._input(buffers, "q", (*rows, self.dims[0])),
            "mask": self.mask,
            "scale": self.scale,
        }
        inputs |= self._paged(buffers, key_rows) if self.page_size else self._keys(buffers, key_rows)
        if self.page_size or self.slots or (not self.group and len(set(self.keys)) > 1):
            inputs["seqlen_k"] = buffers.constant("seqlen_k", self.keys, "int32")
        sides = {"q": self.queries} | ({} if self.page_size else {"k": self.slots or self.keys})
        for side, lengths in sides.items() if self.group else ():
            inputs[f"seqstart_{side}"] = buffers.constant(
                f"seqstart_{side}", np.cumsum([self.strays[0], *lengths]), "int32"
            )
            inputs[f"max_seqlen_{side}"] = max(lengths) if self.longest else None
        inputs |= self._bias(buffers, (*rows, key_rows[2])) | self._dropout(buffers, (*rows, key_rows[2]))
        inputs |= {"softcap": self.softcap, "chunk": self.chunk}
        if self.sinks:
            inputs["sinks"] = buffers.random("sinks", self.heads[:1], "fp32")
        for name in ("k_scale", "v_scale") if self.fp8_cache else ():
            scales = buffers.generator(f"{name}'s values").uniform(0.2, 1.5, self.heads[1])
            inputs[name] = buffers.constant(name, scales, "fp32", self.layout)
        if self.leftpad:
            inputs["cache_leftpad"] = buffers.constant("cache_leftpad", self.leftpad, "int32")
        if not buffers.blank:
            if self.edit:
                self.edit(inputs)
            if not self.broadcast_kv:
                spoil_unseen_keys(inputs, module)
        return inputs

    def _keys(self, buffers, key_rows):
        made, slots = {}, self.slots or self.keys
        for name, dim in zip("kv", self.dims, strict=True):
            if self.broadcast_kv:
                made[name] = np.broadcast_to(
                    self._input(buffers, name, (1, *key_rows[1:], dim)), (*key_rows, dim)
                )
                continue
            made[name] = tensor = self._input(buffers, name, (*key_rows, dim))
            for sequence, (start, real) in enumerate(
                zip(np.cumsum([self.strays[0], *slots]), self.keys, strict=False)
            ):
                if self.group:
                    tensor[0, :, start + real : start + slots[sequence]] = np.nan
                else:
                    tensor[sequence, :, real:] = np.nan
        return made

    def _paged(self, buffers, key_rows):
        count, width = len(self.keys), key_rows[2] // self.page_size
        table = (
            buffers.generator("pages").permutation(count * width + 2)[: count * width].reshape(count, width)
        )
        used = np.zeros((count * width + 2, self.page_size), bool)
        for pages, real in zip(table, self.keys, strict=True):
            used[pages] = (np.arange(key_rows[2]) < real).reshape(width, self.page_size)
            pages[-(-real // self.page_size) :] = NO_PAGE
        table = np.pad(table, ((0, 0), (0, self.spare_pages)), constant_values=NO_PAGE)
        made = {"block_table": buffers.constant("block_table", table, "int32", self.layout)}
        for name, dim in zip("kv", self.dims, strict=True):
            made[name] = self._input(buffers, name, (len(used), self.heads[1], self.page_size, dim))
            made[name].swapaxes(1, 2)[~used] = np.nan
        return made

    def _bias(self, buffers, scores):
        generator = buffers.generator("bias kind")
        if self.bias == "elementwise":
            leading = [extent if generator.random() < 0.6 else 1 for extent in scores[:2]]
            rows = 1 if self.bias_by_key else scores[2]
            return {"bias": self._input(buffers, "bias", (*leading, rows, scores[3]), self.bias_type)}
        if self.bias == "alibi":
            shape = (len(self.queries), self.heads[0])[int(generator.integers(2)) :]
            slopes = 2 ** generator.uniform(-8, -1, shape)
            return {"alibi_slopes": buffers.constant("alibi_slopes", slopes, "fp32", self.layout)}
        return {}

    def _dropout(self, buffers, scores):
        made = {"dropout": self.dropout, **dict(zip(("seed", "offset"), self.philox, strict=True))}
        if self.philox_on_device:
            for name in ("seed", "offset"):
                made[name] = buffers.constant(name, np.array([made[name]], np.uint64).view(np.int64), "int64")
        if self.randval:
            made["randval"] = buffers.output("randval", scores, "uint8", self.layout)
        return made if self.dropout else {}


def spoil_unseen_keys(inputs, module):
    """Fills the keys that the mask hides from every row with NaN and infinities, as a reused cache might."""
    sequences = importlib.import_module(f"{module.__package__}.sequences").Sequences(inputs)
    for sequence in range(sequences.count):
        place, head = sequences.place(sequence), sequences.head(sequence, 0)
        unseen = np.setdiff1d(head.keys, head.seen())
        entries, rows = place.entry, place.keys.start + unseen
        if "block_table" in inputs:
            pages, rows = np.divmod(unseen, inputs["k"].shape[2])
            entries = inputs["block_table"][sequence, pages]
        for name in "kv":
            inputs[name][entries, :, rows] = np.resize([np.nan, np.inf, -np.inf], len(rows))[:, None, None]


def drawn(traits, seed, decode=False, backward=False):
    """A random call that demands these trait values, and whose sizes need exactly these pads."""
    draw = random.Random(seed)
    group, unaligned, column_v = (
        traits["mode"] == "group",
        traits["unaligned"],
        traits.get("v_layout") == "col",
    )
    count = draw.randint(2, 4) if group else draw.randint(1, 2)
    queries, keys, slots = _decode_lengths(draw, count, group) if decode else _lengths(draw, count, traits)
    heads_k = draw.randint(1, 2)
    dims = _dims(draw, traits)
    matrices = ["q", "k", "o", *(["v", "do", "dq", "dk", "dv"] if backward else [])]
    transposed = [name for name in matrices if unaligned and draw.random() < 0.3]
    transposed += [name for name in ("bias", "dbias") if draw.random() < 0.25] + ["v"] * column_v
    dropout = traits.get("dropout", "none")
    paged = traits.get("paged", False)
    return Attention(
        queries,
        keys,
        slots,
        group=group,
        heads=(heads_k * draw.choice([1, 3, 4, 8 if unaligned else 2] if decode else [1, 1, 2, 3]), heads_k),
        dims=dims,
        dtype=traits["dtype"].removesuffix("_fp8"),
        fp8_cache=traits["dtype"].endswith("_fp8"),
        layout="any" if unaligned else "aligned",
        transposed=tuple(transposed),
        broadcast_kv=not (group or paged or slots or len(set(keys)) > 1) and draw.random() < 0.3,
        mask=_mask(draw) if traits["mask"] else "0",
        scale=draw.choice([None, None, draw.uniform(0.5, 3) / dims[0] ** 0.5]),
        bias=traits["bias"],
        dropout=0.0 if dropout == "none" else draw.uniform(0.05, 0.7),
        philox=(draw.getrandbits(64), draw.getrandbits(draw.choice([8, 64]))),
        philox_on_device=draw.random() < 0.3,
        randval=dropout == "stored",
        longest=draw.random() < 0.7 or decode,
        lse=traits.get("lse", draw.random() < 0.7),
        page_size=draw.choice([2 if column_v else 1, 7, 16, 48, 64, 256]) if paged else 0,
        num_splits=draw.choice([None, 2, 3, 7])
        if decode
        else 1,  # which keeps a long query on the prefill route
        dbias=traits.get("bias_grad", False),
        deterministic=traits.get("deterministic", False),
        strays=draw.choice([(0, 0), (0, 70), (3, 9)]),
        softcap=draw.choice([0.7, 30.0]) if traits["softcap"] else 0.0,
        sinks=draw.random() < 0.3,
        chunk=draw.choice([0, 0, 50, 128]) if traits["mask"] else 0,
        leftpad=tuple(draw.randint(0, n) for n in keys) if traits["mask"] and draw.random() < 0.25 else None,
        bias_type=draw.choice([None, None, "fp32"]),
    )


def _lengths(draw, count, traits):
    """Queries, real keys and key slots. The first query is too long for the decoding route."""
    if traits["mode"] == "group":
        queries = (
            draw.randint(129, 200),
            *(draw.choice([0, 1, 17, draw.randint(2, 150)]) for _ in range(count - 1)),
        )
        keys = (
            draw.randint(65, 200),
            *(draw.choice([0, 1, 64, draw.randint(2, 150)]) for _ in range(count - 1)),
        )
        return queries, keys, draw.choice([None, tuple(n + draw.randint(0, 40) for n in keys)])
    query = 16 * draw.randint(8, 17) + draw.randint(1, 15) if traits["pad_seqlen_q"] else 256
    key = draw.choice([128, 256, 384])
    whole_vectors = traits.get("v_layout") == "col" and not traits["unaligned"]
    if traits["pad_seqlen_k"] and draw.random() < 0.4 and not whole_vectors:
        return (query,) * count, tuple(draw.randint(1, key) for _ in range(count)), (key,) * count
    if traits["pad_seqlen_k"]:
        key = 32 * draw.randint(0, 8) + (draw.choice([8, 24]) if whole_vectors else draw.randint(1, 31))
    return (query,) * count, (key,) * count, None


def _decode_lengths(draw, count, group):
    queries = (
        tuple(draw.randint(1, 3) for _ in range(count)) if group else (draw.choice([1, 1, 2, 4]),) * count
    )
    keys = tuple(draw.randint(1, 600) for _ in range(count))
    return queries, keys, draw.choice([None, tuple(n + draw.randint(0, 40) for n in keys)])


def _dims(draw, traits):
    """The larger is above the next smaller `hdim`, whose instances would fit otherwise."""
    hdim = traits["hdim"]
    if traits["unaligned"]:
        large, small = draw.randrange(hdim // 2 + 1, hdim, 2), draw.randint(1, hdim - 1)
    else:
        below = {128: 96, 256: 192}.get(hdim, hdim // 2)
        large, small = draw.randrange(below + 8, hdim, 8), draw.randrange(8, hdim, 8)
    pads = traits["pad_hdim_q"], traits["pad_hdim_v"]
    if all(pads):
        return tuple(draw.sample([large, small], 2))
    return tuple(small if pad else hdim for pad in pads)


def _mask(draw):
    left, right = draw.choice([-1, 0, 5, 40, 100]), draw.choice([0, 0, 3, 70])
    corner, width = draw.choice("tb"), draw.randint(1, 90)
    spellings = [corner, corner, f"{corner}:{left},{right}", f"{corner}:{width},-1", f"x{corner}:{width}"]
    return draw.choice([*spellings, f"g:{width},{right + 1}"])
