"""Trains one of the labeller's networks, on a GPU if there is one. The same command resumes it.

    python packaging/labeller/train.py WORK outliner --steps 20000

WORK is the folder that `prepare.py` filled. The checkpoint and the network for ONNX Runtime are written there.
"""

from __future__ import annotations

import argparse
import copy
import time
from pathlib import Path

import numpy as np
import onnx
import torch
from hemispheres import Hemispheres
from muon import Muon
from networks import UNet
from whole_heads import WholeHeads

COURSES = {"finder": WholeHeads, "outliner": Hemispheres}
MATRIX_RATE = 2.5e-3
OTHER_RATE = 2e-3
WARMING_STEPS = 60
# The rates fall to nothing over this last share of the steps.
COOLING = 0.6
# The weights that are kept are a running mean over about this many steps.
AVERAGED_STEPS = 150
STEPS_PER_CHECKPOINT = 200


def optimisers(network: UNet) -> list[torch.optim.Optimizer]:
    """Muon for the matrices between hidden features, and AdamW for the rest."""
    matrices, others = [], []
    for name, weights in network.named_parameters():
        is_hidden = weights.ndim == 2 and not name.startswith(("place", "answer"))
        (matrices if is_hidden else others).append(weights)
    return [
        Muon(matrices, MATRIX_RATE),
        torch.optim.AdamW(others, OTHER_RATE, weight_decay=0),
    ]


def export(network: UNet, recipe: object, steps: int, path: Path) -> None:
    """With the recipe in the file. The weights are stored at half precision, and run at full."""
    example = torch.zeros(1, 1, *network.box.shape)
    names = {"input_names": ["image"], "output_names": ["answers"]}
    torch.onnx.export(copy.deepcopy(network).cpu(), (example,), path, dynamo=False, **names)
    model = onnx.load(path)
    for stored in model.graph.initializer:
        if stored.data_type == onnx.TensorProto.FLOAT:
            halved = onnx.numpy_helper.from_array(
                onnx.numpy_helper.to_array(stored).astype(np.float16), f"{stored.name}.half"
            )
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [halved.name], [stored.name], to=stored.data_type))
            stored.CopyFrom(halved)
    onnx.helper.set_model_props(model, {"recipe": repr(recipe), "steps": str(steps)})
    onnx.save(model, path)


def train(work: Path, name: str, steps: int) -> None:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    has_bfloat16 = device.type == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16", False)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    course = COURSES[name](work)
    network = course.network().to(device)
    averaged = copy.deepcopy(network)
    steppers = optimisers(network)
    parts = [network, averaged, *steppers]
    checkpoint = work / f"{name}.pt"
    done = 0
    if checkpoint.exists():
        done, states = torch.load(checkpoint, device)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    losses = []
    for step in range(done + 1, steps + 1):
        pace = min(step / WARMING_STEPS, 1, (steps + 1 - step) / (COOLING * steps))
        # A stream for each step, so that a resumed run has the same lessons.
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16):
            loss = course.loss(network, np.random.default_rng(step), device)
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for stepper, rate in zip(steppers, (MATRIX_RATE, OTHER_RATE), strict=True):
            stepper.param_groups[0]["lr"] = pace * rate
            stepper.step()
        for mean, weights in zip(averaged.parameters(), network.parameters(), strict=True):
            mean.data.lerp_(weights.data, max(1 / AVERAGED_STEPS, 10 / (step + 9)))
        losses.append(loss.item())
        if step % STEPS_PER_CHECKPOINT == 0 or step == steps:
            torch.save((step, [part.state_dict() for part in parts]), checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
            print(f"{time.strftime('%X')} step {step}: loss {np.mean(losses):.4f}", flush=True)
            losses = []
    export(averaged, course.recipe, max(done, steps), work / f"{name}.onnx")
    if isinstance(course, WholeHeads):
        np.savez_compressed(work / "usual_head.npz", tissues=course.usual_head())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("network", choices=COURSES)
    parser.add_argument(
        "--steps", type=int, required=True, help="with no more than are done, it only writes the network"
    )
    given = parser.parse_args()
    train(given.work, given.network, given.steps)
