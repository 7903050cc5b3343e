"""The files of a source, wherever they are kept: a folder, zips within zips, or uploads.

Nothing is extracted by name, and only listed files can be read, so no name can lead outside the study.
"""

import io
import os
import shutil
import stat
import tempfile
import weakref
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from adscore.data import limits
from adscore.data.formats import TOO_BIG, reading
from adscore.errors import InputError

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp")
_BYTES_AN_ENTRY = 300
"""A generous size for a file's entry in a zip's index."""
_AGAIN = "Download or zip it again, without a password."


@dataclass(frozen=True)
class Upload:
    """A file that is held in memory.

    Args:
        name: The file's name.
        data: Its bytes.
    """

    name: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class Member:
    """One file, not yet read."""

    name: str
    size: int
    open: Callable[[], IO[bytes]]
    path: Path | None = None
    """Where it is on disk, unless it is an upload or lies in a zip."""

    def read(self, limit: int = limits.MAX_TABLE_BYTES, remedy: str = TOO_BIG) -> Upload:
        """The file's bytes, under its own name."""
        limits.check_bytes(self.size, limit, self.name, remedy)
        with reading(self.name, "Check that the file is whole and may be read."), self.open() as stream:
            return Upload(PurePosixPath(self.name).name, stream.read(self.size + 1))


class Images(Mapping[str, bytes]):
    """Image files by the names that a study's tables use, read when they are asked for."""

    def __init__(self, members: Mapping[str, Member]) -> None:
        self._members = members

    def __getitem__(self, name: str) -> bytes:
        return self._members[name].read(limits.MAX_IMAGE_BYTES, "Save it at a smaller size.").data

    def __contains__(self, name: object) -> bool:
        return name in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)


def inside(name: str) -> str:
    """A path without the parts that could lead out of a folder.

    >>> inside("../images/./a.png"), inside("C:\\\\ads\\\\a.png")
    ('images/a.png', 'ads/a.png')
    """
    parts = name.replace("\\", "/").split("/")
    return "/".join(part for part in parts if part.strip(". ") and ":" not in part)


def list_path(path: Path) -> list[Member]:
    """A file, or the files under a folder. Links that lead out of the folder are not followed."""
    with reading(str(path), "Give the path of a table, a folder or a zip."):
        path = path.expanduser()
        if stat.S_ISREG(mode := path.stat().st_mode):
            return [_on_disk(path, path.name)]
        if not stat.S_ISDIR(mode):  # a pipe, which can be read only once
            with path.open("rb") as stream:
                data = stream.read(limits.MAX_TABLE_BYTES + 1)
            return [Member(path.name, len(data), partial(io.BytesIO, data))]
        root, members = path.resolve(), []
        for folder, folders, names in os.walk(root):
            folders[:] = sorted(name for name in folders if not _is_stray(name))
            for file in (Path(folder, name) for name in sorted(names) if not _is_stray(name)):
                if file.is_file() and (not file.is_symlink() or file.resolve().is_relative_to(root)):
                    members.append(_on_disk(file, file.relative_to(root).as_posix()))
            _check_count(len(members), str(path))
        return members


def list_uploads(uploads: Sequence[Upload]) -> list[Member]:
    """Uploads as files."""
    for upload in uploads:
        remedy = "Give its path on the command line instead."
        limits.check_bytes(len(upload.data), limits.MAX_UPLOAD_BYTES, upload.name, remedy)
    return [Member(inside(u.name) or "upload", len(u.data), partial(io.BytesIO, u.data)) for u in uploads]


def is_zip(member: Member) -> bool:
    """Whether a file is named as a zip."""
    return member.name.lower().endswith(".zip")


def unpack(members: Iterable[Member]) -> list[Member]:
    """The files, with each zip replaced by those in it."""
    files: list[Member] = []
    waiting, unpacked = [(member, 1) for member in members], 0
    for member, depth in waiting:
        if not is_zip(member):
            files.append(member)
            continue
        if depth > limits.MAX_ZIP_DEPTH:
            raise InputError(
                f"{member.name}: zips are nested more than {limits.MAX_ZIP_DEPTH} deep. Unzip the outer ones."
            )
        inner = list_zip(member, packed=depth > 1)
        unpacked += sum(file.size for file in inner)
        remedy = "That is its size when unpacked. Unzip it and give the folder's path."
        limits.check_bytes(unpacked, limits.MAX_UNPACKED_BYTES, member.name, remedy)
        waiting += [(file, depth + 1) for file in inner]
        _check_count(len(waiting), member.name)
    return files


def match_images(names: Iterable[str], members: Iterable[Member], folder: str) -> dict[str, Member]:
    """The file of each name: at that path from `folder`, or else the only one whose path ends the same."""
    images = {m.name.casefold(): m for m in members if m.name.lower().endswith(IMAGE_SUFFIXES)}
    exact = {member.name: member for member in members if member.name.casefold() in images}
    by_file: dict[str, list[str]] = {}
    for path in images:
        by_file.setdefault(path.rpartition("/")[2], []).append(path)
    found, guessed = {}, {}
    for name in names:
        path, short = inside(f"{folder}/{name}"), inside(name).casefold()
        if member := exact.get(path) or images.get(path.casefold()):
            found[name] = member
            continue
        near = by_file.get(short.rpartition("/")[2], [])
        alike = [p for p in near if f"/{p}".endswith(f"/{short}") or short.endswith(f"/{p}")]
        if len(alike) == 1:
            guessed[name] = images[alike[0]]
    claims = Counter(member.name for member in (*found.values(), *guessed.values()))
    return found | {name: member for name, member in guessed.items() if claims[member.name] == 1}


def _on_disk(path: Path, name: str) -> Member:
    return Member(name, path.stat().st_size, partial(_open_bytes, path), path.resolve())


def _open_bytes(path: Path) -> IO[bytes]:
    return path.open("rb")


def list_zip(member: Member, *, packed: bool = False) -> list[Member]:
    """The files in a zip. `packed` says that it lies within another."""
    with reading(member.name, _AGAIN):
        # A zip within a zip is read at random, which a compressed stream cannot do quickly: copy it to disk.
        stream = tempfile.TemporaryFile() if packed else member.open()  # noqa: SIM115 (lives with the zip)
        try:
            if packed:
                with member.open() as inner:
                    shutil.copyfileobj(inner, stream, limits.MB)
            _check_count(_index_bytes(stream) // _BYTES_AN_ENTRY, member.name)
            archive = zipfile.ZipFile(stream)
        except BaseException:
            stream.close()
            raise
    weakref.finalize(archive, stream.close)
    members = []
    for info in archive.infolist():
        name = inside(info.filename)
        if name and not info.is_dir() and not any(map(_is_stray, name.split("/"))):
            limits.check_packing(info.compress_type, member.name)
            members.append(Member(f"{member.name[:-4]}/{name}", info.file_size, partial(archive.open, info)))
    return members


def _index_bytes(stream: IO[bytes]) -> int:
    """The size of a zip's index, which is loaded whole, from its last record; 0 where that does not say."""
    stream.seek(max(stream.seek(0, os.SEEK_END) - 2**17, 0))
    _, mark, record = stream.read().rpartition(b"PK\x05\x06")
    return int.from_bytes(record[8:12], "little") % 0xFFFFFFFF if mark else 0


def _is_stray(name: str) -> bool:
    return name.startswith((".", "~$", "__MACOSX")) or name.lower() in ("desktop.ini", "thumbs.db")


def _check_count(files: int, where: str) -> None:
    if files > limits.MAX_FILES:
        raise InputError(
            f"{where} holds more than the limit of {limits.MAX_FILES:,} files. Keep only the data's."
        )
