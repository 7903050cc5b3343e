"""The pictures that the demo's people like and dislike: flat landscapes."""

import numpy as np
from PIL import Image

from adscore.demo.drawing import SIZE, Canvas

WIDTH, HEIGHT = SIZE

# The sky's top and bottom, the sun or moon, the land's shape and colour, and what fills the air.
SCENES = {
    "sunset": ("#5b3a8c", "#ffb25e", "#ffe9a8", "waves", "#27406b", None),
    "mountains": ("#5aa9e6", "#e3f4ff", "#fff6cf", "peaks", "#3d5a73", None),
    "beach": ("#36b5ee", "#d8f6ff", "#ffe566", "waves", "#0e9fb5", None),
    "forest": ("#a5dcc8", "#f6f9d9", "#fffbe0", "trees", "#1f6244", None),
    "stars": ("#0a1038", "#3b4a94", "#f2f0dc", "peaks", "#0b1230", "specks"),
    "meadow": ("#7cc8f5", "#fdf6d8", "#ffdf5e", "hills", "#56a33c", None),
    "skyline": ("#1c1650", "#e0629a", "#fde7c8", "towers", "#17123a", "specks"),
    "snow": ("#8fb4d9", "#e7f0f9", None, "trees", "#3f6577", "specks"),
    "storm": ("#1d232c", "#5d6b78", None, "waves", "#14252e", "rain"),
    "smog": ("#7d7460", "#c2b28c", "#d9c9a0", "towers", "#48433a", None),
    "rain": ("#5e6873", "#aab2ba", None, "towers", "#39414b", "rain"),
    "drought": ("#dba55f", "#f4e0b0", "#fff4d6", "hills", "#8f6234", None),
    "wildfire": ("#2b1410", "#f0601d", None, "trees", "#1a0c08", "specks"),
    "fog": ("#aeb4b6", "#dcdfdf", None, "trees", "#8b9494", None),
}


def draw_scene(scene: str, rng: np.random.Generator) -> Image.Image:
    """One view of a scene: three layers of land, the farthest faintest."""
    top, bottom, sun, land, colour, air = SCENES[scene]
    picture = Canvas(top, bottom)
    if sun:
        picture.disc(sun, *rng.uniform((60, 50, 22), (WIDTH - 60, 130, 42)))
    for level, opacity in ((200, "66"), (245, "aa"), (290, "ff")):
        picture.polygon(colour + opacity, 0, HEIGHT, *_horizon(land, level, rng).ravel(), WIDTH, HEIGHT)
    for x, y in rng.uniform((0, 0), (WIDTH, 240), (70 if air else 0, 2)):
        if air == "rain":
            picture.polygon("#ffffff66", x, y, x + 1.5, y, x - 5, y + 22, x - 6.5, y + 22)
        else:
            picture.disc("#ffffffcc", x, y, rng.uniform(0.6, 2))
    return picture.image()


def _horizon(land: str, level: float, rng: np.random.Generator) -> np.ndarray:
    """The points of a layer's outline, from left to right."""
    if land == "towers":
        x = np.linspace(0, WIDTH, 15).repeat(2)[1:-1]
        rise = rng.uniform(0, 95, 14).repeat(2)
    elif land in ("peaks", "trees"):
        count, height = (9, 115) if land == "peaks" else (31, 80)
        x = np.linspace(0, WIDTH, count)
        rise = height * rng.uniform(0.45, 1, count) * ((np.arange(count) + rng.integers(2)) % 2)
    else:
        length, height = (11, 4) if land == "waves" else (85, 20)
        x = np.linspace(0, WIDTH, 160)
        rise = height * np.sin(x / length + rng.uniform(0, 2 * np.pi))
    return np.column_stack([x, level - rise])
