"""Ways to cut an input into blocks and to deal them to ranks."""

from dataclasses import dataclass
from itertools import product

import numpy as np


@dataclass(frozen=True)
class Cut:
    """`at` holds, for x, y and z, the shares of the axis at which it is cut."""

    at: tuple = ((), (), ())
    container: str = "vtkPartitionedDataSet"  # "" for one plain block on each rank
    ghosts: int = 0  # their values are nonsense, so that using them shows
    own_origins: bool = False  # zero-based extents, as Catalyst 2 delivers them
    first_rank: int = 0  # the ranks before it hold nothing
    backwards: bool = False  # the last block comes first

    def blocks(self, data):
        ranges = []
        for size, shares in zip(data.size, self.at):
            last = size if data.cells else size - 1
            edges = sorted({0, last} | {round(share * last) for share in shares})
            pairs = list(zip(edges, edges[1:])) or [(0, 0)]
            ranges.append([(a, b if data.cells else b + 1) for a, b in pairs])
        blocks = [self._block(data, *np.transpose(box)) for box in product(*ranges)]
        return blocks[::-1] if self.backwards else blocks

    def share(self, data, rank, ranks):
        first = min(self.first_rank, ranks - 1)
        return [] if rank < first else self.blocks(data)[rank - first :: ranks - first]

    def _block(self, data, first, end):
        outer_first = np.maximum(first - self.ghosts, 0)
        block = data.window(outer_first, np.minimum(end + self.ghosts, data.size))
        real = np.zeros(block.size[::-1], bool)
        real[tuple(map(slice, (first - outer_first)[::-1], (end - outer_first)[::-1]))] = True
        if not real.all():
            block = block.mapped(lambda a: np.where(real.T, a.T, 77).T.astype(a.dtype))
            block.arrays["vtkGhostType"] = (~real).astype(np.uint8)
        return block.started_at((0, 0, 0)) if self.own_origins else block
