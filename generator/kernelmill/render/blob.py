"""The bytes of a dispatch table as they grow. `runtime/table.h` gives the layout."""

import struct
from collections.abc import Sequence

ALIGNMENT = 8
NONE = 0

Span = tuple[int, int]
"""An array's offset and length."""


class Blob:
    """Equal contents are stored once. The start is kept for the root, so no offset is 0."""

    def __init__(self) -> None:
        self._bytes = bytearray(ALIGNMENT)
        self._offsets: dict[bytes, int] = {}

    @property
    def end(self) -> int:
        """Where the next new content will go."""
        return len(self._bytes)

    def add(self, content: bytes) -> int:
        if content not in self._offsets:
            self._offsets[content] = len(self._bytes)
            self._bytes += content + bytes(-len(content) % ALIGNMENT)
        return self._offsets[content]

    def text(self, text: str) -> int:
        return self.add(text.encode() + b"\0")

    def words(self, words: Sequence[int]) -> int:
        return self.add(pack_words(*words))

    def span(self, records: Sequence[bytes]) -> Span:
        return self.add(b"".join(records)), len(records)

    def finish(self, root: Span) -> bytes:
        return pack_words(*root) + self._bytes[ALIGNMENT:]


def pack_words(*words: int) -> bytes:
    return struct.pack(f"={len(words)}I", *words)
