"""NumPy's npy and npz files. A save that fails leaves any old file whole."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from . import _core
from ._conversion import ArrayLike, asarray
from ._devices import place

__all__ = ["load", "save", "savez", "savez_compressed"]


_Path = str | os.PathLike[str]


def _with_suffix(file: _Path, suffix: str) -> str:
    return os.fspath(file).removesuffix(suffix) + suffix


class NpzFile(Mapping[str, _core.ndarray]):
    """The members of an npz file, each read when it is asked for."""

    def __init__(self, path: Path, at: tuple[_core.Queue, str]) -> None:
        self._path, self._at = path, at
        self.files = _core.load_npz(path, None, at)[0]

    def __getitem__(self, name: str) -> _core.ndarray:
        member = (
            _core.load_npz(self._path, name, self._at)[1]
            if name in self.files
            else None
        )
        if member is None:
            raise KeyError(f"{name} is not in {self._path}")
        return member

    def __contains__(self, name: object) -> bool:
        return name in self.files

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def close(self) -> None:
        """Does nothing, since the file is open only while a member is read."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def load(file: _Path, /, *, device: object = None, usm_type: str | None = None) -> Any:
    """The array in an npy file, or the members of an npz file."""
    path, at = Path(file).absolute(), place(device, usm_type)
    with path.open("rb") as opened:
        is_archive = opened.read(2) == b"PK"
    return NpzFile(path, at) if is_archive else _core.load_npy(path, at)


def save(file: _Path, /, arr: ArrayLike) -> None:
    """Writes an npy file. The suffix is added if it is missing."""
    _core.save_npy(_with_suffix(file, ".npy"), asarray(arr))


def _save_archive(
    file: _Path,
    unnamed: tuple[ArrayLike, ...],
    named: dict[str, ArrayLike],
    is_compressed: bool,
) -> None:
    members = [*named.items(), *((f"arr_{at}", x) for at, x in enumerate(unnamed))]
    _core.save_npz(
        _with_suffix(file, ".npz"),
        [(name, asarray(x)) for name, x in members],
        is_compressed,
    )


def savez(file: _Path, /, *args: ArrayLike, **kwds: ArrayLike) -> None:
    """Writes an npz file. Arrays with no name become arr_0, arr_1 and so on."""
    _save_archive(file, args, kwds, False)


def savez_compressed(file: _Path, /, *args: ArrayLike, **kwds: ArrayLike) -> None:
    """As `savez`, with each member deflated."""
    _save_archive(file, args, kwds, True)
