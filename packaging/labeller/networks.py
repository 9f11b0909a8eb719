"""One small U-Net (Ronneberger et al., 2015), in two sizes.

Its body works on cells of eight voxels, where a processor's convolutions are quick. A light head then decides each
voxel from its cell's features and its own neighbours. Weights are kept as matrices, which is what Muon steps.
"""

from __future__ import annotations

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from homolog.core.labelling.protocol import PLACE_UNIT, Box

CORNERS = torch.cartesian_prod(*[torch.arange(2)] * 3)
NEIGHBOURS = torch.cartesian_prod(*[torch.arange(3)] * 3)


class Convolution(nn.Module):
    def __init__(self, inputs: int, outputs: int, size: int, stride: int = 1, gain: float = 1.4) -> None:
        super().__init__()
        self.size = size
        self.stride = stride
        fan_in = inputs * size**3
        self.weight = nn.Parameter(gain * torch.randn(outputs, fan_in) / fan_in**0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, features: Tensor) -> Tensor:
        kernel = self.weight.view(self.weight.shape[0], self.size, self.size, self.size, -1).permute(0, 4, 1, 2, 3)
        return functional.conv3d(features, kernel, self.bias, self.stride, (self.size - self.stride) // 2)

    def of_rows(self, rows: Tensor) -> Tensor:
        return functional.linear(rows, self.weight, self.bias)


class Doubling(nn.Module):
    """From each cell to its eight voxels."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(0.7 * torch.randn(inputs, 8 * outputs) / inputs**0.5)

    def forward(self, features: Tensor) -> Tensor:
        kernel = self.weight.view(self.weight.shape[0], 2, 2, 2, -1).permute(0, 4, 1, 2, 3)
        return functional.conv_transpose3d(features, kernel, stride=2)


class Residual(nn.Module):
    def __init__(self, channels: int, depth: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Convolution(channels, channels, 3, gain=0.5) for _ in range(depth))

    def forward(self, features: Tensor) -> Tensor:
        for layer in self.layers:
            features = features + layer(features).relu()
        return features


class UNet(nn.Module):
    """It knows where in the `box` each cell lies. `depths` are the convolutions of each level, down and again up."""

    def __init__(self, box: Box, widths: tuple[int, ...], depths: tuple[int, ...], head: int, outputs: int) -> None:
        super().__init__()
        self.box = box
        self.stem = Convolution(1, widths[0], 4, stride=2)
        self.place = nn.Linear(3, widths[0])
        self.encoders = nn.ModuleList(map(Residual, widths, depths))
        self.decoders = nn.ModuleList(map(Residual, widths[:-1], depths))
        self.down = nn.ModuleList(Convolution(fine, coarse, 2, stride=2, gain=1) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(Doubling(coarse, fine) for fine, coarse in pairwise(widths))
        self.to_voxels = Doubling(widths[0], head)
        self.neighbours = Convolution(1, head, 3, gain=1)
        self.hidden = Convolution(head, head, 1)
        self.answer = Convolution(head, outputs, 1, gain=0.1)

    def cells(self, image: Tensor, box: Box) -> Tensor:
        places = torch.from_numpy(box.halved().points() / PLACE_UNIT).to(image.device)
        features = (self.stem(image) + self.place(places)[None].permute(0, 4, 1, 2, 3)).relu()
        skipped = []
        for encoder, down in zip(self.encoders, self.down, strict=False):
            skipped.append(encoder(features))
            features = down(skipped[-1])
        features = self.encoders[-1](features)
        for up, decoder in zip(reversed(self.up), reversed(self.decoders), strict=True):
            features = decoder(up(features) + skipped.pop())
        return features

    def forward(self, image: Tensor) -> Tensor:
        """The answers (1, outputs, i, j, k) for an image (1, 1, i, j, k) of the whole box."""
        voxels = (self.to_voxels(self.cells(image, self.box)) + self.neighbours(image)).relu()
        return self.answer(self.hidden(voxels).relu())

    def sampled(self, image: Tensor, box: Box, cells: Tensor) -> Tensor:
        """The same answers (8 n, outputs), in any `box`, for the voxels of some `cells` (n, 3) alone."""
        features = self.cells(image, box)[0].permute(1, 2, 3, 0)
        rows = features.flatten(0, 2).index_select(0, _flat(cells, features.shape[:3]))
        padded = functional.pad(image[0, 0], (1,) * 6)
        voxels = _flat(voxels_of(cells), padded.shape)
        around = padded.flatten()[voxels[:, None] + _flat(NEIGHBOURS.to(cells.device), padded.shape)]
        hidden = ((rows @ self.to_voxels.weight).view(len(voxels), -1) + self.neighbours.of_rows(around)).relu()
        return self.answer.of_rows(self.hidden.of_rows(hidden).relu())


def voxels_of(cells: Tensor) -> Tensor:
    return (2 * cells[:, None] + CORNERS.to(cells.device)).reshape(-1, 3)


def _flat(indices: Tensor, shape: tuple[int, ...]) -> Tensor:
    return (indices[:, 0] * shape[1] + indices[:, 1]) * shape[2] + indices[:, 2]
