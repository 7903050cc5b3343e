"""Writing to disk safely: files that are replaced whole, and temporary copies that do not outlive their use."""

import os
import secrets
import shutil
import signal
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from adscore.errors import InputError

_TEMPORARY: set[Path] = set()
"""The temporary files and folders that exist now."""


class Scratch:
    """A private temporary folder. It goes when it is closed or dropped, at exit, and on SIGTERM or SIGHUP."""

    def __init__(self) -> None:
        clean_up_on_signals()
        with self.writing():
            self.path = Path(tempfile.mkdtemp(prefix="adscore-"))
        _TEMPORARY.add(self.path)
        self.close = weakref.finalize(self, _remove, self.path)

    @staticmethod
    @contextmanager
    def writing(*errors: type[Exception]) -> Iterator[None]:
        """Turn a failure to write there, which may also be one of a library's `errors`, into an InputError."""
        failures: tuple[type[Exception], ...] = (OSError, *errors)
        try:
            yield
        except failures as error:
            raise no_room(error) from error


def no_room(error: Exception) -> InputError:
    """The error for a temporary folder that cannot be written."""
    reason = (
        os.strerror(number) if (number := getattr(error, "errno", None)) else str(error).rpartition(": ")[2]
    )
    return InputError(
        f"The temporary folder cannot be written ({reason.strip()[:200]}). "
        "Free some space in it, or name another in the environment variable TMPDIR."
    )


def clean_up_on_signals() -> None:
    """Have SIGTERM and SIGHUP remove our temporary files before they end the process.

    A signal that the program handles itself is left alone. Only the main thread can set this up.
    """
    if threading.current_thread() is threading.main_thread():
        for number in (number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")):
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, _clean_up_and_end)


def replace_file(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Write a file whole or not at all: after any failure, what was there before is still there.

    Args:
        path: The file to write or replace.
        content: Its bytes, or text to write as UTF-8.
    """
    data = content.encode() if isinstance(content, str) else content
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".adscore-{secrets.token_hex(8)}.tmp")
    try:
        if Path(path).exists() and not Path(path).is_file():  # A pipe or a device cannot be replaced.
            Path(path).write_bytes(data)
            return
        clean_up_on_signals()
        _TEMPORARY.add(draft)
        try:
            with draft.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, draft)
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            _remove(draft)
    except OSError as error:
        raise InputError(f"{path} could not be written ({error.strerror}), and is as it was.") from error


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
    _TEMPORARY.discard(path)


def _clean_up_and_end(number: int, frame: object) -> None:
    for path in list(_TEMPORARY):
        _remove(path)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


# A worker that is forked and later terminated must not remove its parent's.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_TEMPORARY.clear)
