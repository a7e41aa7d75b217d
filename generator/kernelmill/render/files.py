"""Writing rendered files. One that would not change is left alone, so that its time stamp says so too."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path


class Folder:
    """Works through a descriptor, since for small files paths would cost more than the writes."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.names = frozenset(os.listdir(descriptor))

    def starts_with(self, name: str, content: bytes) -> bool:
        return self._read(name, len(content)) == content

    def write(self, name: str, content: bytes) -> bool:
        """Returns whether the file changed."""
        if name in self.names and self._read(name, len(content) + 1) == content:
            return False
        file = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666, dir_fd=self._descriptor)
        try:
            while content:
                content = content[os.write(file, content) :]
        except BaseException:
            self.remove(name)
            raise
        finally:
            os.close(file)
        return True

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(name, dir_fd=self._descriptor)

    def _read(self, name: str, limit: int) -> bytes | None:
        try:
            file = os.open(name, os.O_RDONLY | os.O_NONBLOCK, dir_fd=self._descriptor)
            try:
                return os.read(file, limit)
            finally:
                os.close(file)
        except OSError:
            return None


@contextmanager
def open_folder(path: Path) -> Iterator[Folder]:
    path.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield Folder(descriptor)
    finally:
        os.close(descriptor)


def write_files(files: Mapping[str, str], path: Path) -> None:
    with open_folder(path) as folder:
        for name, text in files.items():
            folder.write(name, text.encode())
