"""Four pretrained readers of an image: its text, labels, objects and faces."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
from PIL import Image, ImageChops, ImageOps

from adscore.data.study import LIST_SEPARATOR
from adscore.media.pretrained import Extra, HubModel

VISION = Extra("vision", "Reading images", ("cv2", "onnxruntime", "rapidocr", "torch", "transformers"))
_FILES = ("config.json", "preprocessor_config.json", "model.safetensors")
RESNET = HubModel("microsoft/resnet-50", "34c2154c194f829b11125337b98c8f5f9965ff19", _FILES, VISION)
DETR = HubModel("facebook/detr-resnet-50", "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b", _FILES, VISION)

MOST_LABELS = 5
LABEL_PROBABILITY = 0.1
OBJECT_PROBABILITY = 0.9
OBJECT_SIDE = 512  # within DETR's training sizes, at 40% of the cost of its usual 800
LONGEST_SIDE = 1280
LONGEST_RATIO = 4

Reading = str | int
Read = Callable[[Image.Image], Reading]


@dataclass(frozen=True)
class Reader:
    """One thing to read from an RGB image."""

    version: str
    """Names the model and its settings in the cache: change it whenever the readings would change."""
    load: Callable[[], Read]


def as_rgb(image: Image.Image) -> Image.Image:
    """An image of any mode as it looks on a white page."""
    if image.mode == "I;16":  # Pillow's own conversion clips 16-bit greys to white
        image = image.point(lambda grey: grey / 256)
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")


def _bounded(image: Image.Image) -> Image.Image:
    """The image shrunk and padded to a bounded size and shape.

    The text detector enlarges the shorter side, which on a thin strip would exhaust the memory.
    """
    image = image.copy()
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    shortest = max(image.size) // LONGEST_RATIO
    canvas = Image.new("RGB", (max(image.width, shortest), max(image.height, shortest)), "white")
    canvas.paste(image, ((canvas.width - image.width) // 2, (canvas.height - image.height) // 2))
    return canvas


def _square(image: Image.Image, side: int) -> Image.Image:
    """The image without its plain margin, padded to a square: a central crop would lose most of a banner."""
    plain = Image.new("RGB", image.size, image.getpixel((0, 0)))
    content = image.crop(ImageChops.difference(image, plain).getbbox())
    return ImageOps.pad(_bounded(content), (side, side), color="white")


def _load_text() -> Read:
    from rapidocr import RapidOCR

    engine: Any = RapidOCR(params={"Global.log_level": "error"})
    return lambda image: " ".join(engine(_bounded(image)).txts or ())


def _load_labels() -> Read:
    from transformers import ConvNextImageProcessorPil, ResNetForImageClassification

    folder = RESNET.folder()
    prepare = ConvNextImageProcessorPil.from_pretrained(folder)
    model = ResNetForImageClassification.from_pretrained(folder, use_safetensors=True).requires_grad_(False)
    names = cast(dict[int, str], model.config.id2label)

    def read(image: Image.Image) -> str:
        pixels = prepare(_square(image, 224), do_resize=False, return_tensors="pt")
        best = model(**pixels).logits[0].softmax(0).topk(MOST_LABELS)
        likely = best.indices[best.values >= LABEL_PROBABILITY].tolist()
        return LIST_SEPARATOR.join(names[label].split(",")[0] for label in likely)

    return read


def _resnet_name(name: str) -> str:
    """A DETR weight's name under transformers' own ResNet, which spares users timm and torchvision."""
    backbone, found, rest = name.partition("conv_encoder.model.")
    if not found:
        return name
    rest = re.sub(r"^(conv|bn)1", r"embedder.embedder.\1", rest)
    rest = re.sub(r"^layer(\d)", lambda stage: f"encoder.stages.{int(stage[1]) - 1}.layers", rest)
    rest = re.sub(r"(conv|bn)(\d)", lambda step: f"layer.{int(step[2]) - 1}.{step[1]}", rest)
    rest = rest.replace("downsample.0", "shortcut.conv").replace("downsample.1", "shortcut.bn")
    return backbone + found + rest.replace(".conv.", ".convolution.").replace(".bn.", ".normalization.")


def _load_objects() -> Read:
    from safetensors.torch import load_file
    from transformers import DetrConfig, DetrForObjectDetection, DetrImageProcessorPil, ResNetConfig

    folder = DETR.folder()
    prepare = DetrImageProcessorPil.from_pretrained(folder)
    config = DetrConfig.from_pretrained(folder)
    config.backbone_config = ResNetConfig.from_dict({"out_features": ["stage4"]})
    stored = load_file(folder / "model.safetensors")
    weights = {_resnet_name(name): stored[name] for name in stored if "num_batches_tracked" not in name}
    model = DetrForObjectDetection.from_pretrained(None, config=config, state_dict=weights)
    model.requires_grad_(False)
    names = cast(dict[int, str], config.id2label)

    def read(image: Image.Image) -> str:
        output = model(**prepare(_square(image, OBJECT_SIDE), do_resize=False, return_tensors="pt"))
        found = prepare.post_process_object_detection(output, threshold=OBJECT_PROBABILITY)[0]
        labels = found["labels"][found["scores"].argsort(descending=True)].tolist()
        return LIST_SEPARATOR.join(names[label] for label in labels)

    return read


def _load_faces() -> Read:
    import cv2

    cascade = cv2.CascadeClassifier(str(Path(cv2.__file__).parent / "data/haarcascade_frontalface_alt2.xml"))

    def read(image: Image.Image) -> int:
        grey = np.asarray(_bounded(image).convert("L"))
        return len(cascade.detectMultiScale(grey, scaleFactor=1.1, minNeighbors=5, minSize=(24, 24)))

    return read


READERS = {
    "text": Reader("ppocr-v6-small-1", _load_text),
    "labels": Reader(f"resnet-{RESNET.commit[:8]}-1", _load_labels),
    "objects": Reader(f"detr-{DETR.commit[:8]}-1", _load_objects),
    "faces": Reader("haar-alt2-1", _load_faces),
}
"""By the column of `ads` that each fills."""
