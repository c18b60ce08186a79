"""The whole models that the benchmarks run, and sample inputs for each.

    python -m bench.zoo FOLDER [NAME ...]

Published ONNX files are downloaded. The rest are exported here from the transformers library's
architectures, by both of PyTorch's exporters, with real widths and seeded random weights.
GPT-2, T5 (small) and Whisper (tiny) have their real depth, and the other transformers two layers.
Each model NAME.onnx gets its inputs in NAME.npz.
"""

from __future__ import annotations

import argparse
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Feeds = dict[str, NDArray[Any]]

LAYERS = 2
SEQUENCE = 128
# Before opset 17 there is no LayerNormalization, so the older exporter spells every norm out.
OPSETS = {"legacy": 14, "dynamo": 18}


def _tokens(length: int, below: int = 1000) -> NDArray[np.int64]:
    return np.random.default_rng(0).integers(1, below, (1, length))


def _text(length: int = SEQUENCE) -> Feeds:
    mask = np.ones((1, length), np.int64)
    mask[:, -length // 8 :] = 0
    return {"input_ids": _tokens(length), "attention_mask": mask}


def _normal(*shape: int) -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


@dataclass(frozen=True)
class Published:
    repository: str
    file: str
    feeds: Callable[[], Feeds]


@dataclass(frozen=True)
class Exported:
    architecture: str  # transformers has <architecture>Config and <architecture>Model.
    feeds: Callable[[], Feeds]
    config: dict[str, Any] = field(default_factory=dict)
    external_data: bool = False  # Only the newer exporter obeys it.


PUBLISHED = {
    "minilm": Published(
        "Xenova/all-MiniLM-L6-v2",
        "onnx/model.onnx",
        lambda: _text() | {"token_type_ids": np.zeros((1, SEQUENCE), np.int64)},
    ),
    "piper": Published(
        "rhasspy/piper-voices",
        "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
        # Both noise scales are zero, which makes the speech repeatable.
        lambda: {
            "input": _tokens(40, below=60),
            "input_lengths": np.array([40], np.int64),
            "scales": np.array([0, 1, 0], np.float32),
        },
    ),
    "kokoro": Published(
        "onnx-community/Kokoro-82M-v1.0-ONNX",
        "onnx/model.onnx",
        lambda: {
            "input_ids": _tokens(12, below=150),
            "style": _normal(1, 256) / 10,
            "speed": np.ones(1, np.float32),
        },
    ),
}

EXPORTED = {
    "t5": Exported(
        "T5",
        lambda: _text() | {"decoder_input_ids": _tokens(SEQUENCE // 2)},
        {
            "use_cache": False,
            "attn_implementation": "eager",  # The newer exporter fails on the default.
        },
    ),
    "gpt2": Exported("GPT2", _text, {"use_cache": False}),
    "bert": Exported("Bert", _text, {"num_hidden_layers": LAYERS}),
    "llama": Exported(
        "Llama",
        _text,
        {
            "num_hidden_layers": LAYERS,
            "hidden_size": 576,
            "intermediate_size": 1536,
            "num_attention_heads": 9,
            "num_key_value_heads": 3,
            "use_cache": False,
        },
    ),
    "vit": Exported(
        "ViT",
        lambda: {"pixel_values": _normal(1, 3, 224, 224)},
        {"num_hidden_layers": LAYERS},
    ),
    "whisper": Exported(
        "Whisper",
        lambda: {
            "input_features": _normal(1, 80, 3000),
            "decoder_input_ids": _tokens(32),
            "decoder_attention_mask": np.ones((1, 32), np.int64),
        },
        {"use_cache": False},
    ),
    "efficientnet": Exported(
        "EfficientNet",
        lambda: {"pixel_values": _normal(1, 3, 224, 224)},
        {"width_coefficient": 1.0, "depth_coefficient": 1.0, "hidden_dim": 1280},  # B0
    ),
    "resnet": Exported("ResNet", lambda: {"pixel_values": _normal(1, 3, 224, 224)}),
}

NAMES = [
    *PUBLISHED,
    *(f"{name}.{exporter}" for name in EXPORTED for exporter in OPSETS),
]

# For timing how long a model takes to load: the size of SmolLM2-360M, with 1.4 GB of weights.
EXPORTED["llama32"] = Exported(
    "Llama",
    _text,
    {
        "num_hidden_layers": 32,
        "hidden_size": 960,
        "intermediate_size": 2560,
        "num_attention_heads": 15,
        "num_key_value_heads": 5,
        "use_cache": False,
    },
    external_data=True,
)
DEEP_NAMES = [f"llama32.{exporter}" for exporter in OPSETS]


def _dynamic_axes(name: str) -> dict[int, str]:
    if name in ("input_ids", "attention_mask"):
        return {0: "batch", 1: "sequence"}
    return {0: "batch", 1: "target"} if name.startswith("decoder_") else {0: "batch"}


def _export(spec: Exported, exporter: str, path: Path) -> None:
    import torch
    import transformers

    torch.manual_seed(0)
    config = getattr(transformers, f"{spec.architecture}Config")(**spec.config)
    model = getattr(transformers, f"{spec.architecture}Model")(config).eval()
    # Fresh scales are all 1 and fresh biases all 0, and the exporters would fold those away.
    for parameter in model.parameters():
        if parameter.ndim == 1:
            parameter.data += torch.randn_like(parameter) / 10

    feeds = spec.feeds()

    class LastHiddenState(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, *inputs: Any) -> Any:
            return self.model(**dict(zip(feeds, inputs, strict=True))).last_hidden_state

    # An example batch of one would be taken for a constant.
    example = tuple(torch.from_numpy(np.concatenate([x, x])) for x in feeds.values())
    axes = {name: _dynamic_axes(name) for name in feeds}
    dynamo = exporter == "dynamo"
    torch.onnx.export(
        LastHiddenState().eval(),
        example,
        path,
        input_names=list(feeds),
        output_names=["hidden"],
        opset_version=OPSETS[exporter],
        dynamo=dynamo,
        external_data=spec.external_data,
        verbose=False,
        **({"dynamic_shapes": (tuple(axes.values()),)} if dynamo else {"dynamic_axes": axes}),
    )


def ensure(folder: Path, name: str) -> Path:
    """The file of model `name` in `folder`, made first if it is not there."""
    path = folder / f"{name}.onnx"
    inputs = path.with_suffix(".npz")
    if inputs.exists():  # Written last, so it marks a complete model.
        return path
    folder.mkdir(parents=True, exist_ok=True)
    if name in PUBLISHED:
        from huggingface_hub import hf_hub_download

        published = PUBLISHED[name]
        shutil.copyfile(hf_hub_download(published.repository, published.file), path)
        feeds = published.feeds()
    else:
        family, exporter = name.split(".")
        _export(EXPORTED[family], exporter, path)
        feeds = EXPORTED[family].feeds()
    np.savez(inputs, allow_pickle=False, **feeds)
    return path


def load_feeds(model: Path) -> Feeds:
    return dict(np.load(model.with_suffix(".npz")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Fetch or export the benchmark's models.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=NAMES, metavar="NAME", help=", ".join(NAMES))
    arguments = parser.parse_args()
    for wanted in arguments.names:
        print(ensure(arguments.folder, wanted), flush=True)
