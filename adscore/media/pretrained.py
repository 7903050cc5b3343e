"""The optional extras, and the model files that they download."""

import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from adscore.errors import InputError

# Both libraries report usage to their makers unless told otherwise before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


@dataclass(frozen=True)
class Extra:
    """A set of optional packages."""

    name: str
    purpose: str
    modules: tuple[str, ...]

    def installed(self) -> bool:
        """Whether all of its packages are there. Imports none of them."""
        return all(find_spec(module) for module in self.modules)

    def refusal(self, error: ImportError) -> InputError:
        """The error that tells a user how to get it."""
        return InputError(
            f"{self.purpose} needs the {self.name} extra ({error}). "
            f'In your clone of adscore, run: pip install ".[{self.name}]"'
        )


@dataclass(frozen=True)
class HubModel:
    """A model on Hugging Face, pinned to one commit so that results do not drift."""

    repository: str
    commit: str
    files: tuple[str, ...]
    extra: Extra

    def folder(self) -> Path:
        """Where its files are. Only the first call on a computer uses the network."""
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import EntryNotFoundError

        try:
            paths = [hf_hub_download(self.repository, file, revision=self.commit) for file in self.files]
        except (OSError, EntryNotFoundError) as error:
            raise InputError(
                f"The model {self.repository} is not on this computer and could not be downloaded "
                f'({type(error).__name__}). After pip install ".[{self.extra.name}]", run once with access '
                "to Hugging Face, or set HF_HOME to a copy of a cache that holds the model."
            ) from error
        return Path(paths[0].removesuffix(str(Path(self.files[0]))))
