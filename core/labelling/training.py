"""Training a U-Net. Each step draws from a stream of its own, so on a CPU a resumed run equals an unbroken one."""

from __future__ import annotations

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from monai.losses import DiceCELoss
from scipy.spatial.transform import Rotation

from homolog.core.anatomy.labelling import Label
from homolog.core.base.errors import Cancelled, InputError
from homolog.core.base.progress import Progress
from homolog.core.labelling.boxes import Box, find_box, standardised, usual_look
from homolog.core.labelling.examples import Example, box_for, digest, read_examples, split
from homolog.core.labelling.network import Network, best_device, new_unet, read_network

BATCH = 2
LEARNING_RATE = 4e-3
WARM_UP = 0.03
CHECKPOINT_SECONDS = 30
# The standard deviations of the augmentation: radians, share of each length, voxels, and log of the gamma.
TURN = 0.1
STRETCH = 0.06
SHIFT = 2.0
GAMMA = 0.15


def train(
    table: Path, out: Path, label: Label | None, steps: int, seed: int, progress: Progress, width: int = 8
) -> Network:
    """Writes the network to `out`. A checkpoint beside it is taken up if the data and the settings are the same."""
    if steps < 1:
        raise InputError("steps", f"{steps} is out of range", "Give at least 1")
    examples = read_examples(table, label, progress.between(0, 0.02))
    learning, held_out = split(examples, seed)
    checkpoint = out.with_name(f"{out.stem}.unfinished{out.suffix}")
    key = digest(examples, steps, seed, width)
    network, state = read_network(checkpoint) if checkpoint.exists() else (_untrained(learning, width, seed), None)
    optimiser = torch.optim.AdamW(network.unet.parameters())
    loss = DiceCELoss(sigmoid=True)
    if checkpoint.exists():
        if not state or state["key"] != key:
            cause = "this checkpoint is from other data or settings"
            raise InputError(checkpoint, cause, "Repeat that command to resume it, or delete it to start anew")
        optimiser.load_state_dict(state["optimiser"])
    saved_at = time.monotonic()
    device = best_device()
    stage = "Training"
    for step in range(state["step"] if state else 0, steps):
        if (stopping := progress.stop.is_set()) or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
            network.save(checkpoint, {"key": key, "step": step, "optimiser": optimiser.state_dict()})
            if stopping:
                raise Cancelled
            saved_at = time.monotonic()
            stage = f"Training: Dice {_dice(network, held_out):.2f} on those held out"
        progress.report(stage, 0.02 + 0.98 * step / steps)
        rng = np.random.default_rng([seed, step])
        pairs = [_augmented(learning[row], network.box, rng) for row in rng.integers(len(learning), size=BATCH)]
        scans, labels = torch.from_numpy(np.array(pairs)).to(device).split(1, 1)
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min((step + 1) / (WARM_UP * steps), 1 - step / steps)
        optimiser.zero_grad()
        loss(network.unet.train()(scans), labels).backward()
        optimiser.step()
    network = replace(network, dice=_dice(network, held_out))
    network.save(out)
    checkpoint.unlink(missing_ok=True)
    return network


def _untrained(examples: list[Example], width: int, seed: int) -> Network:
    box = box_for(examples)
    look = usual_look([box.cut(example.scan, box.affine(example.centre)) for example in examples])
    likeness = min(find_box(example.scan, box, look)[1] for example in examples)
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        return Network(new_unet(width).to(best_device()), width, box, look, likeness)


def _augmented(example: Example, box: Box, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Never mirrored: a network for one side must not learn the other."""
    distortion = Rotation.from_rotvec(rng.normal(0, TURN, 3)).as_matrix() * np.exp(rng.normal(0, STRETCH, 3))
    affine = box.affine(example.centre + box.spacing * rng.normal(0, SHIFT, 3), distortion)
    scan = box.cut(example.scan, affine)
    scan = (scan - example.scan.voxels.min()) ** np.float32(np.exp(rng.normal(0, GAMMA)))
    noise = np.float32(rng.uniform(0, 0.15)) * rng.standard_normal(box.shape, np.float32)
    return standardised(scan) + noise * np.isfinite(scan), np.nan_to_num(box.cut(example.label, affine))


def _dice(network: Network, examples: list[Example]) -> float:
    scores = []
    for example in examples:
        predicted = network.within(example.scan, example.centre)
        ours = predicted.voxels > 0.5
        true = network.box.cut(example.label, predicted.affine) > 0.5
        scores.append(2 * (ours & true).sum() / (ours.sum() + true.sum()))
    return float(np.mean(scores))
