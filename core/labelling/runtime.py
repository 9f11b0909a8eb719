"""The two networks that come with the program, as ONNX Runtime runs them, and the samples of a scan that they take."""

from __future__ import annotations

import hashlib
from functools import cache
from importlib.resources import files
from typing import Any, Literal

import numpy as np

from homolog.core.geometry.resampling import resampled
from homolog.core.geometry.volume import Volume
from homolog.core.labelling.protocol import Box, normalised

Name = Literal["finder", "outliner"]
NAMES: tuple[Name, Name] = ("finder", "outliner")
# Raised when a scan is read another way with the same weights, so that no change is measured between the two ways.
PROCEDURE = 1


def _weights(name: Name) -> bytes:
    return (files("homolog.resources") / "labeller" / f"{name}.onnx").read_bytes()


@cache
def usual_tissues() -> np.ndarray:
    """The mean shares (4, i, j, k) of the finder's tissues in its box, over the heads that it learnt from."""
    with (files("homolog.resources") / "labeller" / "usual_head.npz").open("rb") as file:
        return np.load(file)["tissues"] / np.float32(255)


@cache
def network_version() -> str:
    digest = hashlib.sha256(bytes([PROCEDURE]))
    for name in NAMES:
        digest.update(_weights(name))
    return digest.hexdigest()[:8]


@cache
def _session(name: Name) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Our own threads run whole boxes, so that no result depends on the number of cores.
    options.intra_op_num_threads = 1
    # The arena would hold on to a few hundred MB for as long as the window is open.
    options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(_weights(name), options, providers=["CPUExecutionProvider"])


def answers(name: Name, image: np.ndarray) -> np.ndarray:
    """A network's outputs (n, i, j, k) for the grey values of its box."""
    return _session(name).run(None, {"image": normalised(image)[None, None]})[0][0]


def box_of(volume: Volume, box: Box, from_upright: np.ndarray) -> np.ndarray:
    return resampled(volume, from_upright @ box.affine, box.shape)
