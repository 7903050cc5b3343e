"""Where data comes from: a path given at launch, or a visitor's uploads."""

import gc
import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from adscore.cache import Cache
from adscore.data import Log, Preview, Schema, Study, Upload, infer_schema, load_study, open_data, preview
from adscore.data.archive import IMAGE_SUFFIXES
from adscore.data.columns import LABEL_ROLES, is_score_name, role_of
from adscore.data.kinds import kind_by_name
from adscore.data.parts import find_parts
from adscore.errors import InputError
from adscore.workspace.files import files_of, free_name

T = TypeVar("T")
Origin: TypeAlias = Path | Upload | tuple[Path | Upload, ...]


@dataclass(eq=False)
class Source:
    """One study or predictions table, or both. Its results are kept with it, and go when it is closed.

    Args:
        name: What pages call it.
        origin: Its files.
        schema: How it is read, unless a visitor's own schema says otherwise.
    """

    name: str
    origin: Origin = ()
    schema: Schema = field(default_factory=Schema)
    cache: Cache = field(default_factory=Cache)

    def open(self, schema: Schema) -> Study | Log:
        """Read it under a schema. It is a Log whenever it supplies scores."""
        return self._read(open_data, schema)

    def study(self, schema: Schema) -> Study:
        """Read it as a study, even if scores lie beside the responses."""
        if not self.holds_predictions(schema) and isinstance(data := self.open(schema), Study):
            return data
        if not self.has_study(schema):
            raise InputError(
                f"{self.name} is a predictions table, and this needs a study: people, ads and their responses. "
                "Choose the demo or upload a study. The fairness pages work on this table as it is."
            )
        return self._read(load_study, schema)

    def has_study(self, schema: Schema) -> bool:
        """Whether it has responses apart from any scores. Only the start of each file is read."""
        return not self.holds_predictions(schema) or {"scores", "responses"} <= self._look(schema)

    def holds_predictions(self, schema: Schema) -> bool:
        """Whether it is read as predictions. Only the start of each file is read."""
        return "predictions" in self._look(schema)

    @property
    def is_streamed(self) -> bool:
        """Whether it is too large to hold, and so slow to open."""
        return "large" in self._look(Schema())

    def whole_schema(self, schema: Schema) -> Schema:
        """A schema on top of its own."""
        return Schema.of(self.schema, **schema.to_dict())

    def preview(self, schema: Schema) -> list[Preview]:
        """The start of each of its tables."""
        return self._once(preview, self.origin, self.whole_schema(schema).reading)

    def inferred(self, schema: Schema) -> Schema:
        """The schema that it is read by, with everything that was inferred written out."""
        return self._once(infer_schema, self.origin, self.whole_schema(schema), opened=self.open(schema))

    def close(self) -> None:
        """Let go of its rows and its results at once, with any temporary copies."""
        self.cache = Cache()
        gc.collect()  # Results refer to each other, and the server seldom collects by itself.

    @property
    def file_names(self) -> list[str]:
        """What to call it on the command line."""
        parts = self.origin if isinstance(self.origin, tuple) else [self.origin]
        return [part.name or self.name for part in parts]

    def digest(self) -> str:
        """SHA-256 of its bytes, or of its files' sorted digests."""
        parts = self.origin if isinstance(self.origin, tuple) else [self.origin]
        digests = sorted(digest for part in parts for digest in _digests(part))
        return digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()

    def _read(self, reader: Callable[..., Any], schema: Schema) -> Any:
        """Read once for all the schemas that differ only in their bins, or in a study's click rule."""
        whole = self.whole_schema(schema)
        plain = replace(whole, age_bands=Schema().age_bands, bins={}, score_kind=None)
        if reader is load_study or not self.holds_predictions(schema):
            plain = replace(plain, click_from=None)
        data = self._load(reader, plain)
        return self._once(data.with_schema, Schema.of(data.schema, **whole.to_dict()))

    def _load(self, reader: Callable[..., Any], schema: Schema) -> Any:
        return self._once(reader, self.origin, schema=schema)

    def _look(self, schema: Schema) -> set[str]:
        return self._once(_look, self.origin, self.whole_schema(schema).reading)

    def _once(self, function: Callable[..., T], *args: Any, **options: Any) -> T:
        """A refusal is kept as a result is, since a large file is slow to refuse."""
        result = self.cache.call(_result_or_refusal, function, *args, **options)
        if isinstance(result, InputError):
            raise copy(result)
        return result


def from_uploads(uploads: Sequence[Upload], taken: Sequence[str]) -> list[Source]:
    """The sources that some uploads make. The last is the one to show.

    Files that are named as responses make one study, and every other table of rows is a source of its own. Tables
    of people and ads, and images, go with each source that needs them. A saved schema applies to all.
    """
    saved = [
        upload for upload in uploads if upload.name.endswith(".json") and b'"adscore_schema"' in upload.data
    ]
    schema = Schema.from_json(saved[-1].data, saved[-1].name) if saved else Schema()
    looks = [_UploadLook.of(upload, schema) for upload in uploads if upload not in saved]
    sides = [look.upload for look in looks if look.is_side]
    rows = [look for look in looks if not look.is_side]
    named = [look.columns for look in rows if look.kind == "responses" and "score" not in look.roles]
    responses = [look.upload for look in rows if look.columns in named]
    labelled = (
        responses or [look.upload for look in rows if look.is_labelled and "score" not in look.roles][:1]
    )

    origins: list[tuple[int, str, list[Upload]]] = []
    for look in (look for look in rows if look.upload not in responses):
        is_complete = look.is_whole or (
            look.is_labelled and {"score", "gender"} <= look.roles and bool(responses)
        )
        needed = (
            []
            if is_complete
            else [*(labelled if "score" in look.roles and not look.is_labelled else ()), *sides]
        )
        rank = 2 if "score" in look.roles else int(look.is_labelled or look.is_whole)
        origins.append((rank, look.upload.name, [look.upload, *needed]))
    if study := [*responses, *sides] if responses or not rows else []:
        origins.append((1, study[0].name if len(study) == 1 else "uploaded study", study))
    sources: list[Source] = []
    for _, name, files in sorted(origins, key=lambda origin: origin[0]):
        name = free_name(name, [*taken, *(source.name for source in sources)])
        sources.append(Source(name, files[0] if len(files) == 1 else tuple(files), schema))
    return sources


@dataclass(frozen=True)
class _UploadLook:
    """What the start of one upload shows."""

    upload: Upload
    kind: str | None
    """The kind of table that it is named as."""
    columns: list[str]
    roles: set[str]
    is_whole: bool
    """Whether it holds several tables, as a workbook or a zip can."""

    @classmethod
    def of(cls, upload: Upload, schema: Schema) -> "_UploadLook":
        tables: list[Preview] = []
        with suppress(InputError):
            tables = [] if upload.name.lower().endswith(IMAGE_SUFFIXES) else preview(upload, schema)
        columns = [column for table in tables for column in table.rows]
        roles = {role for table in tables for role in table.mapping} | {
            str(role_of(column)) for column in columns
        }
        roles |= {"score"} if any(map(is_score_name, columns)) else set()
        return cls(
            upload, kind_by_name(upload.name) if len(tables) < 2 else None, columns, roles, len(tables) > 1
        )

    @property
    def is_labelled(self) -> bool:
        return bool(self.roles & set(LABEL_ROLES))

    @property
    def is_side(self) -> bool:
        """Whether it describes people or ads, or is an image, a zip of images or a study's own settings."""
        if self.is_whole or {"person", "ad"} <= self.roles:
            return False
        if not self.columns:
            return self.upload.name.lower().endswith(
                (*IMAGE_SUFFIXES, ".zip", ".json", ".md", ".txt", ".pdf")
            )
        has_outcomes = self.is_labelled or "score" in self.roles
        is_named = self.kind in ("people", "ads") and not (self.is_labelled and "score" in self.roles)
        return is_named or (bool(self.roles & {"person", "ad"}) and not has_outcomes)


def _look(origin: Origin, schema: Schema) -> set[str]:
    """The kinds of a source's tables, with `predictions` if it is read as those, and `large` if streamed."""
    try:
        parts = find_parts(origin, schema)
    except InputError:
        return set()
    facts = {"predictions": parts.is_predictions, "large": parts.is_predictions and parts.is_large}
    return {*parts.tables, *(fact for fact, holds in facts.items() if holds)}


def _result_or_refusal(function: Callable[..., T], *args: Any, **options: Any) -> T | InputError:
    try:
        return function(*args, **options)
    except InputError as error:
        return copy(error)  # without its traceback, which holds the rows that were being read


def _digests(part: Path | Upload) -> Iterator[str]:
    if isinstance(part, Upload):
        yield hashlib.sha256(part.data).hexdigest()
        return
    for file in files_of(part):
        with file.open("rb") as stream:
            yield hashlib.file_digest(stream, "sha256").hexdigest()
