"""A study out, as a folder that `load_study` reads back."""

import os
from pathlib import Path

from adscore.data.archive import inside
from adscore.data.export import to_csv
from adscore.data.settings import SETTINGS_FILE, settings_text
from adscore.data.study import Study
from adscore.errors import InputError


def write_study(study: Study, folder: str | os.PathLike[str]) -> Path:
    """Write the three tables, the images and the settings; or nothing, if any of those files exists."""
    root = Path(folder)
    texts = {f"{kind}.csv": to_csv(getattr(study, kind)) for kind in ("people", "ads", "responses")}
    texts[SETTINGS_FILE] = settings_text(study)
    images = {inside(name): name for name in study.images}
    for name in (*texts, *images):
        if os.path.lexists(root / name):
            raise InputError(f"{root / name} already exists. Choose a new or empty folder.")
    written = []
    try:
        for name in (*images, *texts):
            data = texts[name].encode() if name in texts else study.images[images[name]]
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            with (root / name).open("xb") as stream:
                written.append(root / name)
                stream.write(data)
    except (OSError, InputError) as error:
        for path in written:
            path.unlink()
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"The study could not be written to {root} ({reason}). Check the folder.") from error
    return root
