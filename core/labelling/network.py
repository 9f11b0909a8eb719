"""A trained U-Net, its file, and its use on a scan."""

from __future__ import annotations

import io
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.networks.nets import UNet
from scipy import ndimage

from homolog.core.base.errors import InputError
from homolog.core.geometry.volume import Volume
from homolog.core.io.atomic import write_file
from homolog.core.io.guard import existing_file, reading
from homolog.core.labelling.boxes import Box, find_box, standardised

FORMAT = "homolog-unet"
VERSION = 1
MOST_BYTES = 500 * 1024**2
MOST_BOX_VOXELS = 192**3
WIDEST = 64
# A scan is refused if it looks less like the training scans than this share of the least typical of them,
# or if another place in it comes this close to the best.
LEAST_LIKENESS = 0.75
CLEAR_LEAD = 0.04


def new_unet(width: int) -> UNet:
    unet = UNet(3, 1, 1, [width * 2**level for level in range(4)], [2, 2, 2], num_res_units=2, norm="batch")
    # With the channels last in memory, a CPU trains nearly twice as fast.
    return unet.to(memory_format=torch.channels_last_3d)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@dataclass(frozen=True, eq=False)
class Network:
    """`box` is the spacing and field of view it was trained on, and `look` how scans usually are there.

    `likeness` is the least correlation of a training scan with that, and `dice` the mean on the people held out.
    """

    unet: UNet
    width: int
    box: Box
    look: np.ndarray
    likeness: float
    dice: float = float("nan")

    def probabilities(self, scan: Volume, name: str = "the scan") -> Volume:
        """On the scan's own grid, and 0 outside the box. Raises InputError if the box cannot be found."""
        if not scan.oriented:
            raise InputError(name, "it declares no orientation", "Save it with its scanner coordinates")
        centre, likeness, second = find_box(scan, self.box, self.look)
        if likeness < LEAST_LIKENESS * self.likeness or likeness - second < CLEAR_LEAD:
            sides = " × ".join(f"{side * self.box.spacing:.0f}" for side in self.box.shape)
            cause = (
                f"no one part of it is like the network's training scans, which cover {sides} mm (correlation "
                f"{likeness:.2f} and elsewhere {second:.2f}; in training at least {self.likeness:.2f})"
            )
            raise InputError(name, cause, "Give a scan of the same contrast, cropped to the structure")
        in_box = self.within(scan, centre)
        if len(inside := np.argwhere(in_box.voxels > 0.5)):
            in_box = self.within(scan, in_box.to_world((inside.min(0) + inside.max(0)) / 2))
        mapping = np.linalg.inv(in_box.affine) @ scan.affine
        voxels = ndimage.affine_transform(in_box.voxels, mapping, 0, scan.voxels.shape, order=1)
        return replace(scan, voxels=voxels)

    def within(self, scan: Volume, centre: np.ndarray) -> Volume:
        affine = self.box.around(scan, centre)
        device = next(self.unet.parameters()).device
        values = self.box.cut(scan, affine)
        with torch.inference_mode():
            odds = self.unet.eval()(torch.from_numpy(standardised(values))[None, None].to(device))
        return Volume(torch.sigmoid(odds)[0, 0].cpu().numpy() * np.isfinite(values), affine)

    def save(self, path: Path, training: dict[str, Any] | None = None) -> None:
        """With `training`, the file is a checkpoint."""
        content = {
            "format": FORMAT,
            "version": VERSION,
            "weights": self.unet.state_dict(),
            "width": self.width,
            "shape": list(self.box.shape),
            "spacing": self.box.spacing,
            "look": torch.from_numpy(self.look),
            "likeness": self.likeness,
            "dice": self.dice,
            "training": training,
        }
        torch.save(content, buffer := io.BytesIO())
        write_file(path, buffer.getvalue())


def read_network(path: Path) -> tuple[Network, dict[str, Any] | None]:
    """The network, and the state of its training if unfinished. Only tensors and plain values are unpacked."""
    remedy = 'Give a file from "homolog train"'
    with reading(existing_file(path, MOST_BYTES)):
        try:
            content = torch.load(path, "cpu", weights_only=True)
        except Exception as error:
            raise InputError(path, "it is damaged, or holds more than weights", remedy) from error
        if not isinstance(content, dict) or content.get("format") != FORMAT:
            raise InputError(path, "it is no network of Homolog's", remedy)
        if content["version"] > VERSION:
            raise InputError(path, f"it has the newer format version {content['version']}", "Update Homolog")
        box = Box(tuple(content["shape"]), content["spacing"])
        if content["width"] > WIDEST or np.prod(box.shape, dtype=float) > MOST_BOX_VOXELS or not box.spacing > 0:
            raise InputError(path, "its network is larger than Homolog makes", remedy)
        unet = new_unet(content["width"])
        unet.load_state_dict(content["weights"])
        figures = content["likeness"], content["dice"]
        return Network(unet.to(best_device()), content["width"], box, content["look"].numpy(), *figures), content[
            "training"
        ]
