"""Has the browser fetch and compile Plotly while the page is starting, and not once its first chart has arrived."""

from importlib.resources import files
from typing import Any

_SCRIPTS = [file.name for file in files("streamlit").joinpath("static/static/js").iterdir()]
_HEADERS = [
    (b"link", f"<./static/js/{name}>; rel=modulepreload".encode())
    for name in _SCRIPTS
    if name.startswith("PlotlyChart.") and name.endswith(".js")
]


def preloading(app: Any) -> Any:
    """Middleware that names Streamlit's Plotly script in a `Link` header of each page."""

    async def serve(scope: dict[str, Any], receive: Any, send: Any) -> None:
        async def with_links(message: dict[str, Any]) -> None:
            if dict(message.get("headers", ())).get(b"content-type", b"").startswith(b"text/html"):
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        await app(scope, receive, with_links if scope["type"] == "http" else send)

    return serve
