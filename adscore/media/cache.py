"""Readings of images kept on disk: one small JSON file for each reader version and image content."""

import json
import os
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

from adscore.media.readers import Reading


def cache_folder() -> Path:
    """ADSCORE_CACHE, or else the user's cache folder."""
    return Path(os.environ.get("ADSCORE_CACHE") or user_cache_path("adscore")).expanduser()


def _path(version: str, digest: str) -> Path:
    return cache_folder() / "images" / version / f"{digest}.json"


def recall(version: str, digest: str) -> Reading | None:
    """The stored reading, or None if there is none or its file is damaged."""
    try:
        reading = json.loads(_path(version, digest).read_bytes())
    except (OSError, ValueError):
        return None
    return reading if isinstance(reading, Reading) else None


def store(version: str, digest: str, reading: Reading) -> None:
    """Keep a reading, for its owner's eyes only. Another process sees the whole file or none."""
    path = _path(version, digest)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent, suffix=".part", delete=False) as file:
        json.dump(reading, file)
    Path(file.name).replace(path)
