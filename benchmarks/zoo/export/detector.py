"""A small detector in the style of YOLO, with box decoding and suppression in the graph."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, max_pool2d

BINS, CLASSES = 8, 4
"""Each side of a box is a distribution over `BINS` distances."""

CHANNELS = 4 * BINS + CLASSES
STRIDES = (8, 16)


class Suppression(torch.autograd.Function):
    """Exports as NonMaxSuppression. Tracing needs only a result of the right type."""

    @staticmethod
    def forward(context: Any, boxes: Tensor, scores: Tensor) -> Tensor:
        return torch.zeros(3, 3, dtype=torch.long)

    @staticmethod
    def symbolic(graph: Any, boxes: Any, scores: Any) -> Any:
        most_boxes, overlap, least_score = (
            graph.op("Constant", value_t=torch.tensor([limit])) for limit in (20, 0.45, 0.25)
        )
        return graph.op("NonMaxSuppression", boxes, scores, most_boxes, overlap, least_score)


def _block(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.SiLU())


class Detector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(_block(12, 16, 3, 2), _block(16, 16, 3, 2))
        self.bottleneck = _block(8, 8, 3)
        self.join = _block(24, 16)
        self.down = _block(16, 32, 3, 2)
        self.pyramid = _block(96, 16)
        self.up = _block(32, 16, 3)
        self.heads = nn.ModuleList(nn.Conv2d(16, CHANNELS, 1) for _ in STRIDES)
        self.expectation = nn.Conv2d(BINS, 1, 1, bias=False)

    def features(self, images: Tensor) -> tuple[Tensor, Tensor]:
        phases = [images[..., row::2, column::2] for column in (0, 1) for row in (0, 1)]
        left, right = self.stem(torch.cat(phases, 1)).chunk(2, 1)
        fine = self.join(torch.cat([left, right, right + self.bottleneck(right)], 1))
        pooled = [self.down(fine)]
        for _ in range(2):
            pooled.append(max_pool2d(pooled[-1], 5, 1, 2))
        coarse = self.pyramid(torch.cat(pooled, 1))
        return self.up(torch.cat([interpolate(coarse, scale_factor=2.0), fine], 1)), coarse

    def decode(self, levels: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
        predictions, centres, strides = [], [], []
        for head, level, stride in zip(self.heads, levels, STRIDES, strict=True):
            batch, _, height, width = level.shape
            predictions.append(head(level).view(batch, CHANNELS, -1))
            rows, columns = (torch.arange(size).float() + 0.5 for size in (height, width))
            y, x = torch.meshgrid(rows, columns, indexing="ij")
            centres.append(torch.stack((x, y), -1).view(-1, 2))
            strides.append(torch.full((height * width, 1), float(stride)))
        sides, classes = torch.cat(predictions, 2).split((4 * BINS, CLASSES), 1)
        batch, _, cells = sides.shape
        distributions = sides.view(batch, 4, BINS, cells).transpose(2, 1).softmax(1)
        before, after = self.expectation(distributions).view(batch, 4, cells).chunk(2, 1)
        centre = torch.cat(centres).T[None]
        boxes = torch.cat((centre - before, centre + after), 1) * torch.cat(strides).T
        return boxes.transpose(1, 2), classes.sigmoid()

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        boxes, scores = self.decode(self.features(images))
        kept = Suppression.apply(boxes, scores)
        return boxes[kept[:, 0], kept[:, 2]], scores[kept[:, 0], kept[:, 1], kept[:, 2]], kept[:, 1]
