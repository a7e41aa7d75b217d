"""Packs: compressed code objects, end to end after a header that ties them to one library."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from kernelmill.render.table_layout import PACK_HEADER

MAGIC = b"KMPACK\r\n"
VERSION = 1


class CodeObject(NamedTuple):
    frame: bytes
    """A zstd frame with a checksum, by which the runtime notices damage."""
    size: int
    threads: int
    shared_bytes: int
    params_bytes: int
    resident_blocks: int = 1


class Pack:
    def __init__(self, code: Iterable[CodeObject]) -> None:
        self._offsets: dict[bytes, int] = {}
        digest, end = hashlib.sha256(), PACK_HEADER.size
        for frame in dict.fromkeys(one.frame for one in code):
            self._offsets[frame] = end
            digest.update(frame)
            end += len(frame)
        self.identity = digest.digest()[:16]
        self.header = PACK_HEADER.pack(MAGIC, VERSION, self.identity)

    def offset(self, code: CodeObject) -> int:
        return self._offsets[code.frame]

    def content(self) -> bytes:
        return b"".join([self.header, *self._offsets])
