"""What is linked with the host code: the dispatch table and the packs, as plain data."""

import re
import struct
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from kernelmill.blueprint.model import Target
from kernelmill.render.axis_members import stored_axes
from kernelmill.render.blob import NONE, Blob
from kernelmill.render.c_interface import public_header
from kernelmill.render.host import VERSION_SCRIPT
from kernelmill.render.kernel_table import KernelWriter
from kernelmill.render.packs import CodeObject, Pack
from kernelmill.render.table_layout import CODE, INSTANCE, KERNEL, OPERATOR, TARGET
from kernelmill.render.text import render
from kernelmill.space.model import Instance, OperatorSpace, Space
from kernelmill.space.serving.candidates import KernelTable
from kernelmill.space.serving.dispatch import build_table

VENDORS = ("amd", "nvidia")
ASSEMBLY, TABLE, EMBEDDED_PACK = "tables.s", "table.bin", "code.pack"

Code = Mapping[tuple[str, str], CodeObject]
"""By target name and instance name."""


class Tables(NamedTuple):
    assembly: Path
    """To be assembled in its own folder, since it names `data` relatively."""
    data: list[Path]
    packs: dict[str, bytes]
    """Those that lie beside the library, by path relative to the output folder."""


def write_tables(space: Space, code: Code, folder: Path) -> Tables:
    config, blob = space.config, Blob()
    embedded = Pack(_code_of(space, code, None)) if config.code_objects == "embedded" else None
    operators: dict[str, list[bytes]] = {name: [] for name in space.blueprints}
    targets, packs = [], {}
    for target in space.targets:
        pack = embedded or Pack(_code_of(space, code, target))
        writer = _TargetWriter(blob, target, code, pack)
        for name, tables in operators.items():
            tables.append(writer.operator(space.operators[name, target.name]))
        # With its content in its name, a new pack never replaces the one that the previous library needs.
        pack_file = (
            None if embedded else f"lib{config.name}.{target.file_name}.{pack.identity.hex()[:12]}.pack"
        )
        targets.append(writer.finish(pack_file))
        if pack_file:
            packs[f"lib/{pack_file}"] = pack.content()

    offsets = {name: blob.span(tables)[0] for name, tables in operators.items()}
    data = {TABLE: blob.finish(blob.span(targets))} | (
        {EMBEDDED_PACK: embedded.content()} if embedded else {}
    )
    functions = re.findall(rf"^\w+_API [^(]*?\b{config.prefix}_(\w+)\(", public_header(space), re.MULTILINE)
    texts = {
        ASSEMBLY: render("tables.s", table=TABLE, operators=offsets, pack=embedded and EMBEDDED_PACK),
        VERSION_SCRIPT: render("exports.map", prefix=config.prefix, names=functions),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in (data | {name: text.encode() for name, text in texts.items()}).items():
        (folder / name).write_bytes(content)
    return Tables(folder / ASSEMBLY, [folder / name for name in data], packs)


def _code_of(space: Space, code: Code, only: Target | None) -> list[CodeObject]:
    return [code[target.name, one.name] for target, one in space.builds() if only in (None, target)]


class _TargetWriter:
    def __init__(self, blob: Blob, target: Target, code: Code, pack: Pack) -> None:
        self._blob, self._target, self._code, self._pack = blob, target, code, pack
        self._stored: list[bytes] = []

    def operator(self, space: OperatorSpace) -> bytes:
        """Returns the `table::Operator`."""
        blob, blueprint, table = self._blob, space.blueprint, build_table(space)
        masks = {routes: sum(1 << route for route in routes) for routes in set(table.routes)}
        open_routes = blob.words([masks[routes] for routes in table.routes])
        kernels = [self._kernel(space, table.kernels[name]) for name in blueprint.kernels]
        return OPERATOR.pack(open_routes, *blob.span(kernels))

    def finish(self, pack_file: str | None) -> bytes:
        """Returns the `table::Target`."""
        blob, target = self._blob, self._target
        return TARGET.pack(
            self._pack.header,
            blob.text(pack_file) if pack_file else NONE,
            blob.text(target.name),
            blob.text(target.name if target.emulated else target.architecture),
            VENDORS.index(target.vendor),
            target.emulated,
            target.features["dependent_launch"] and not target.emulated,
            target.usual_compute_units,
            target.wave_size,
            target.lds_bytes_per_cu,
            *blob.span(self._stored),
        )

    def _kernel(self, space: OperatorSpace, table: KernelTable) -> bytes:
        """Returns the `table::Kernel`."""
        stored = stored_axes(space.blueprint, table.kernel)
        layout = struct.Struct(f"{INSTANCE.format}{sum(len(axis[None]) for axis in stored)}i")
        records = [
            self._record(one, layout, chain.from_iterable(map(dict.__getitem__, stored, one.values)))
            for one in table.instances
        ]
        occupancy = [self._code[self._target.name, one.name].resident_blocks for one in table.instances]
        writer = KernelWriter(self._blob, space, table, records, occupancy)
        return KERNEL.pack(writer.cells(), *writer.entries())

    def _record(self, instance: Instance, layout: struct.Struct, axes: Iterable[int]) -> int:
        """Adds a `km::host::Instance` with its axes and name, and notes where its code is."""
        code, offset = self._code[self._target.name, instance.name], self._blob.end
        head = (len(self._stored), offset + layout.size, code.threads, code.shared_bytes, code.params_bytes)
        self._blob.add(layout.pack(*head, code.resident_blocks, *axes) + instance.name.encode() + b"\0")
        self._stored.append(CODE.pack(self._pack.offset(code), len(code.frame), code.size, offset))
        return offset
