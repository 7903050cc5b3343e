"""The real models, on images drawn here."""

import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from adscore.data.study import split_list
from adscore.media.readers import READERS, VISION, _bounded, _square, as_rgb

needs_vision = pytest.mark.skipif(not VISION.installed(), reason="the vision extra is not installed")


@pytest.fixture(scope="module")
def read():
    return {kind: reader.load() for kind, reader in READERS.items()}


def stop_sign():
    image = Image.new("RGB", (400, 400), "skyblue")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 330, 400, 400), "green")
    draw.rectangle((194, 200, 206, 400), "grey")
    draw.regular_polygon((200, 160, 120), 8, fill="firebrick", outline="white", width=6)
    draw.text((200, 160), "STOP", "white", ImageFont.load_default(72), anchor="mm", stroke_width=2)
    return image


def faces(count):
    image = Image.new("RGB", (200 * count, 240), (90, 90, 90))
    draw = ImageDraw.Draw(image)
    for x in range(100, image.width, 200):
        draw.ellipse((x - 55, 45, x + 55, 195), (225, 190, 165))
        for eye in (x - 24, x + 24):
            draw.ellipse((eye - 15, 98, eye + 15, 114), (70, 50, 45))
            draw.line((eye - 17, 92, eye + 17, 92), (90, 65, 55), 5)
        draw.ellipse((x - 11, 136, x + 11, 143), (140, 100, 85))
        draw.ellipse((x - 21, 158, x + 21, 168), (130, 70, 70))
    return image.filter(ImageFilter.GaussianBlur(3))


@pytest.mark.parametrize(
    ("size", "bounded"),
    [
        ((500, 400), (500, 400)),
        ((4000, 2000), (1280, 640)),
        ((1024, 1), (1024, 256)),
        ((2, 9000), (320, 1280)),
    ],
)
def test_size_and_shape_are_bounded(size, bounded):
    assert _bounded(Image.new("RGB", size)).size == bounded


@pytest.mark.parametrize(
    ("mode", "colour", "seen"),
    [
        ("RGBA", (0, 0, 0, 0), (255, 255, 255)),
        ("LA", (10, 255), (10, 10, 10)),
        ("I;16", 2**15, (128, 128, 128)),
        ("CMYK", (255, 0, 0, 0), (0, 255, 255)),
    ],
)
def test_every_mode_looks_as_it_would_on_white(mode, colour, seen):
    assert as_rgb(Image.new(mode, (2, 2), colour)).getpixel((0, 0)) == seen


def test_a_plain_margin_is_trimmed():
    image = Image.new("RGB", (300, 200), "white")
    image.paste("red", (40, 40, 90, 90))
    assert _square(image, 64).getcolors() == [(64 * 64, (255, 0, 0))]


@needs_vision
def test_reads_a_thin_banner(read):
    banner = Image.new("RGB", (728, 90), "navy")
    ImageDraw.Draw(banner).text((20, 20), "Garden chairs 25% off", "white", ImageFont.load_default(40))
    assert read["text"](banner) == "Garden chairs 25% off"


@needs_vision
def test_names_a_stop_sign(read):
    assert read["objects"](stop_sign()) == "stop sign"
    assert "street sign" in split_list(read["labels"](stop_sign()))


@needs_vision
def test_counts_faces(read):
    assert [read["faces"](image) for image in (stop_sign(), faces(1), faces(3))] == [0, 1, 3]


@needs_vision
def test_finds_nothing_in_one_pixel(read):
    assert [reader(Image.new("RGB", (1, 1), "white")) for reader in read.values()] == ["", "", "", 0]
