"""Environments of their own, for peers that need older libraries than ours."""

import os
import subprocess
import venv
from collections.abc import Sequence
from pathlib import Path

HOME = Path(os.environ.get("ADSCORE_PEERS", Path(__file__).parent / ".peers"))


def environment(name: str, requirements: Sequence[str]) -> Path:
    """The Python of an environment that holds `requirements`, which is built on first use."""
    folder = HOME / name
    python, installed = folder / "bin" / "python", folder / "installed.txt"
    wanted = "\n".join(requirements)
    if not installed.exists() or installed.read_text() != wanted:
        venv.create(folder, with_pip=True, clear=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        installed.write_text(wanted)
    return python
