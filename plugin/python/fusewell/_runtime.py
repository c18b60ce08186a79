"""The plugin in ONNX Runtime."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING

from fusewell import _files

if TYPE_CHECKING:
    import onnx
    import onnxruntime

_EP_NAME = "FusewellExecutionProvider"

# These take look-alikes, such as a norm that cubes, for a LayerNorm and change the result.
_UNSOUND_FUSIONS = (
    "LayerNormFusionL1",
    "LayerNormFusionL2",
    "SimplifiedLayerNormFusion",
)
_DISABLED_FUSIONS_KEY = "optimization.disable_specified_optimizers"

_registration = threading.Lock()


def get_library_path() -> str:
    """The path of libfusewell_ort.so, which holds both the provider and the custom ops."""
    return str(_files.find("lib/libfusewell_ort.so"))


def get_ep_name() -> str:
    """The name of the execution provider."""
    return _EP_NAME


def get_ep_names() -> list[str]:
    """The names of all execution providers in the library."""
    return [_EP_NAME]


def _devices(provider: str) -> list[onnxruntime.OrtEpDevice]:
    import onnxruntime

    return [device for device in onnxruntime.get_ep_devices() if device.ep_name == provider]


def _entry(options: onnxruntime.SessionOptions, key: str) -> str | None:
    try:
        return str(options.get_session_config_entry(key))
    except RuntimeError:
        return None


def _set_entry(options: onnxruntime.SessionOptions, key: str, value: str) -> None:
    if _entry(options, key) != value:  # ONNX Runtime warns whenever an entry is replaced.
        options.add_session_config_entry(key, value)


def _disable_unsound_fusions(options: onnxruntime.SessionOptions) -> None:
    disabled = (_entry(options, _DISABLED_FUSIONS_KEY) or "").split(";")
    names = dict.fromkeys(filter(None, [*disabled, *_UNSOUND_FUSIONS]))
    _set_entry(options, _DISABLED_FUSIONS_KEY, ";".join(names))


def _add_providers(options: onnxruntime.SessionOptions, settings: dict[str, str]) -> None:
    prefix = f"ep.{_EP_NAME.lower()}."
    if _entry(options, f"{prefix}verify") is None:  # Else an earlier call has added them.
        options.add_provider_for_devices(_devices(_EP_NAME), {})
        # Naming the CPU provider keeps ONNX Runtime from warning about the nodes left to it.
        options.add_provider_for_devices(_devices("CPUExecutionProvider")[:1], {})
    for name, value in settings.items():
        _set_entry(options, prefix + name, value)


def session(
    model: str | os.PathLike[str] | bytes | onnx.ModelProto,
    options: onnxruntime.SessionOptions | None = None,
    *,
    disable: Iterable[str] = (),
    elementwise: bool = True,
    verify: bool = True,
) -> onnxruntime.InferenceSession:
    """An InferenceSession that fuses `model` while it loads and runs the rest on the CPU provider.

    The providers are added to `options`. `disable` names what to leave alone, as reports name it.
    `elementwise` also fuses chains that have no reduction. `verify` checks each distinct rewrite
    before it is used.
    """
    import onnxruntime

    if tuple(map(int, onnxruntime.__version__.split(".")[:2])) < (1, 24):
        raise ImportError(f"Fusewell needs onnxruntime 1.24 or newer: {onnxruntime.__version__}")
    with _registration:
        if not _devices(_EP_NAME):
            onnxruntime.register_execution_provider_library(_EP_NAME, get_library_path())

    options = options or onnxruntime.SessionOptions()
    _disable_unsound_fusions(options)
    settings = {
        "disable": disable if isinstance(disable, str) else ",".join(disable),
        "elementwise": str(int(elementwise)),
        "verify": str(int(verify)),
    }
    _add_providers(options, settings)
    source = model if isinstance(model, str | os.PathLike | bytes) else model.SerializeToString()
    # With fallback on, an error of ours would silently give a session without the provider.
    return onnxruntime.InferenceSession(source, options, enable_fallback=False)
