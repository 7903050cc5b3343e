"""Where data comes from: the demo, a path given at launch, or a visitor's uploads."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from threading import Lock

from adscore.data.demo import demo_study
from adscore.data.load import Preview, kind_of, load_study, preview
from adscore.data.study import Study
from adscore.data.tables import Upload
from adscore.errors import InputError
from adscore.fairness.log import Log
from adscore.fairness.sources import is_streamed, open_log
from adscore.workspace.memo import Memo

DEMO = "demo"
RESULTS_KEPT = 128
PICTURES_KEPT = 200


@dataclass(frozen=True, eq=False)
class Source:
    """One study or predictions table. Its results are kept with it, and go when it goes."""

    name: str
    origin: Path | Upload | tuple[Path | Upload, ...] | None = None
    """None for the demo."""
    columns: Mapping[str, str] = field(default_factory=dict)
    delimiter: str = ","
    memo: Memo = field(default_factory=lambda: Memo(RESULTS_KEPT))
    pictures: Memo = field(default_factory=lambda: Memo(PICTURES_KEPT))

    def open(self, columns: Mapping[str, str], click_from: float | None = None) -> Study | Log:
        """Read it, with `columns` on top of its own mapping. `click_from` is for predictions with ratings."""
        if self.origin is None:
            return demo_study()
        columns = {**self.columns, **columns}
        if kind_of(self.origin, columns) == "study":
            return load_study(self.origin, columns)
        return open_log(self.origin, columns, delimiter=self.delimiter, click_from=click_from)

    @cached_property
    def holds_predictions(self) -> bool:
        """Whether it looks like a predictions table."""
        try:
            return self.origin is not None and kind_of(self.origin, self.columns) == "predictions"
        except InputError:
            return False

    @property
    def is_streamed(self) -> bool:
        """Whether it is too large to hold, and so slow to open."""
        return isinstance(self.origin, Path) and is_streamed(self.origin)

    def preview(self, columns: Mapping[str, str]) -> list[Preview]:
        """The start of each of its tables."""
        return [] if self.origin is None else preview(self.origin, {**self.columns, **columns})

    @property
    def file_names(self) -> list[str]:
        """What to call it on the command line."""
        parts = self.origin if isinstance(self.origin, tuple) else [self.origin]
        return [DEMO if part is None else part.name or self.name for part in parts]

    def digest(self) -> str:
        """SHA-256 of its bytes, or of its files' sorted digests."""
        if self.origin is None:
            return demo_study().digest
        parts = self.origin if isinstance(self.origin, tuple) else [self.origin]
        digests = sorted(digest for part in parts for digest in _digests(part))
        return digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()


class Library:
    """The sources that every visitor may open: the paths given at launch, then the demo."""

    def __init__(self) -> None:
        self._sources = {DEMO: Source(DEMO)}
        self._stamps: dict[str, object] = {}
        self._lock = Lock()

    def add(self, path: Path, columns: Mapping[str, str], delimiter: str = ",") -> None:
        """Let visitors open a path."""
        name = free_name(path.resolve().name, self.names)
        self._sources[name] = Source(name, path.resolve(), columns, delimiter)
        self._sources[DEMO] = self._sources.pop(DEMO)

    @property
    def names(self) -> list[str]:
        """The sources' names."""
        return list(self._sources)

    def get(self, name: str) -> Source:
        """A source by name. If any of its files has changed, it is a new one, with no results."""
        source = self._sources[name]
        stamp = _stamp(source.origin) if isinstance(source.origin, Path) else None
        with self._lock:
            if self._stamps.get(name) != stamp:
                self._stamps[name] = stamp
                self._sources[name] = Source(name, source.origin, source.columns, source.delimiter)
            return self._sources[name]


LIBRARY = Library()
"""The running dashboard's. The command line adds its paths before the server starts."""


def from_uploads(uploads: Sequence[Upload], taken: Sequence[str]) -> list[Source]:
    """A source for each file that is complete by itself, and one study of all the others."""
    whole = [upload for upload in uploads if len(uploads) == 1 or _is_whole(upload)]
    parts = tuple(upload for upload in uploads if upload not in whole)
    origins: list[tuple[str, Upload | tuple[Upload, ...]]] = [(upload.name, upload) for upload in whole]
    if parts:
        origins.append((parts[0].name, parts[0]) if len(parts) == 1 else ("uploaded study", parts))
    sources: list[Source] = []
    for name, origin in origins:
        sources.append(Source(free_name(name, [*taken, *(source.name for source in sources)]), origin))
    return sources


def free_name(name: str, taken: Sequence[str]) -> str:
    """The name, numbered if it is taken."""
    candidates = [name, *(f"{name} ({number})" for number in range(2, len(taken) + 2))]
    return next(candidate for candidate in candidates if candidate not in taken)


def _is_whole(upload: Upload) -> bool:
    try:
        tables = preview(upload)
    except InputError:
        return False
    return (
        upload.name.lower().endswith(".zip") or len(tables) > 1 or any("score" in t.mapping for t in tables)
    )


def _files(path: Path) -> list[Path]:
    return [file for file in (sorted(path.rglob("*")) if path.is_dir() else [path]) if file.is_file()]


def _stamp(path: Path) -> list[tuple[object, ...]]:
    found = ((file, file.stat()) for file in _files(path))
    return [(file, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file, stat in found]


def _digests(part: Path | Upload) -> Iterator[str]:
    if isinstance(part, Upload):
        yield hashlib.sha256(part.data).hexdigest()
        return
    for file in _files(part):
        with file.open("rb") as stream:
            yield hashlib.file_digest(stream, "sha256").hexdigest()
