"""The files that `score` reads, such as prompts or labels, on which its rewards also depend."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from bestarm_gym.live.hashing import KEY_LENGTH, is_users_file

FILE_PREFIX = "the file "
"""In a fingerprint, a file's hash stands under this and its path."""

_OUTPUT = "output"
"""This replaces the hash of a file that changed during a search, as a cache or a result does."""

_SYSTEM_FOLDERS = ("/dev/", "/etc/", "/proc/", "/run/", "/sys/", "/usr/lib/", "/usr/share/")

_opened: ContextVar[set[str] | None] = ContextVar("opened", default=None)


class OpenedFiles:
    """Notes each file that Python opens for reading while `score` runs."""

    def __init__(self) -> None:
        self._paths: set[str] = set()
        """The files that were opened since `new_hashes` was last called."""
        self._stamps: dict[str, tuple[int, int]] = {}
        """Each file's time of change and its size, when it was first opened."""
        self._ignored: set[str] = set()

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Note the files that this context opens. Other threads of the program are not watched."""
        _add_hook()
        token = _opened.set(self._paths)
        try:
            yield
        finally:
            _opened.reset(token)

    def new_hashes(self) -> dict[str, str]:
        """Return what the files that were opened since the last call add to the fingerprint."""
        parts = {}
        while self._paths:
            path = self._paths.pop()
            if path in self._ignored:
                continue
            with suppress(OSError, ValueError):  # It was never there, or is gone already.
                status = Path(path).stat()
                stamp = (status.st_mtime_ns, status.st_size)
                if path in self._stamps:
                    if stamp != self._stamps[path]:
                        parts[FILE_PREFIX + path] = _OUTPUT
                        self._ignored.add(path)
                elif _is_users_data(path):
                    parts[FILE_PREFIX + path] = _file_hash(path)
                    self._stamps[path] = stamp
                else:
                    self._ignored.add(path)
        return parts


def files_now(fingerprints: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """Hash again the files that stored fingerprints name. A file that is gone is left out."""
    stored = [part for fingerprint in fingerprints for part in fingerprint.items()]
    outputs = {name for name, value in stored if value == _OUTPUT}
    names = {name for name, _ in stored if name.startswith(FILE_PREFIX)}
    parts = {}
    for name in sorted(names - outputs):
        path = name.removeprefix(FILE_PREFIX)
        with suppress(OSError, ValueError):
            if _is_users_data(path):
                parts[name] = _file_hash(path)
    return parts


@cache
def _add_hook() -> None:
    sys.addaudithook(_note_opening)


def _note_opening(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open":
        return
    paths = _opened.get()
    path, _, flags = arguments
    if paths is not None and not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_RDWR):
        paths.add(os.fsdecode(path))


def _is_users_data(path: str) -> bool:
    """Tell the user's own files from the modules, tokens and caches that libraries read."""
    whole = Path(path).resolve()
    if not is_users_file(str(whole)) or str(whole).startswith(_SYSTEM_FOLDERS):
        return False
    own_folders = {Path.cwd(), *Path.cwd().parents}
    is_hidden = any(
        place.name.startswith(".") and place not in own_folders for place in (whole, *whole.parents)
    )
    return whole.is_file() and not is_hidden and whole.suffix != ".pyc"


def _file_hash(path: str) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha1").hexdigest()[:KEY_LENGTH]
