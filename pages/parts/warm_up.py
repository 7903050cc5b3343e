"""Work that the server starts by itself, while the first visitor's browser is still loading."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, nullcontext, suppress
from importlib import import_module
from threading import Event, Thread
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from adscore.errors import InputError
from adscore.workspace.library import LIBRARY

AUDITING = ("fairness", "scan", "delivery", "drift", "mitigation", "diff")
"""The pages that start from the audited scores."""


class Address(NamedTuple):
    """A page and its settings. The opening page has an empty path."""

    path: str
    settings: Mapping[str, str]


_ENDED = Event()
_ADDRESSES: list[Address] = []
"""The work is for the first of these."""


class _Ended(BaseException):
    """Nobody is waiting for the work any more."""


@asynccontextmanager
async def warm_up(app: object) -> AsyncIterator[None]:
    """A lifespan for the server, which begins the work of the first page that is asked for, or else the opening one."""
    Thread(target=_work, daemon=True).start()
    yield
    end()


def listening(app: Any) -> Any:
    """Middleware that notes the first address. A browser asks for it about a second before it can run the page."""

    async def note(scope: dict[str, Any], receive: Any, send: Any) -> None:
        if not _ADDRESSES and b"text/html" in dict(scope.get("headers", ())).get(b"accept", b""):
            settings = dict(parse_qsl(scope["query_string"].decode(errors="replace")))
            _ADDRESSES.append(Address(scope["path"].strip("/"), settings))
        await app(scope, receive, send)

    return note


def end() -> None:
    """End that work at its next report of progress. A page that still needs the rest does it itself."""
    _ENDED.set()


def end_unless_for(address: Address) -> None:
    """End that work, unless it is for this page."""
    if _ADDRESSES[:1] != [address]:
        end()


def _work() -> None:
    # A page starts with this import too, and so waits instead of importing pandas beside us.
    import_module("pages.parts.ui")
    from adscore.workspace.analysis import Analysis
    from adscore.workspace.answers import on_cost, on_personality

    is_asked_for = bool(_ADDRESSES)
    _ADDRESSES.append(Address("", {}))
    path, settings = _ADDRESSES[0]
    name = settings.get("data", LIBRARY.names[0])
    if name not in LIBRARY.names or set(settings) - {"data"}:
        return
    analysis = Analysis(LIBRARY.get(name), watch=lambda: nullcontext(_go_on))
    if analysis.source.is_streamed and not is_asked_for:  # Opening it is slow, and cannot be ended.
        return
    steps: list[Callable[[], object]] = [lambda: analysis.default_threshold] if path in AUDITING else []
    steps += (
        [] if path else [lambda: on_cost(analysis, analysis.first_finding), lambda: on_personality(analysis)]
    )
    with suppress(_Ended):
        for step in steps:
            _go_on(0, "")
            with suppress(InputError):  # The page reports it.
                step()


def _go_on(share: float, step: str) -> None:
    if _ENDED.is_set():
        raise _Ended
