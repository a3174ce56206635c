"""The retrieval rates of DINOv2-small on the sets of tools.quality, for docs/quality.md.

    pip install torch transformers
    python -m tools.quality_network

Each grey tile is resized to 224×224, and its class token is compared by cosine with all others.
"""

import time
from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel

from tools import datasets
from tools.quality_changes import as_bytes, retaken

SIDE, BATCH = 224, 8
MEAN, DEVIATION = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[:, :, None, None]


def embed(model: torch.nn.Module, tiles: Sequence[np.ndarray]) -> np.ndarray:
    tokens = []
    for first in range(0, len(tiles), BATCH):
        images = (Image.fromarray(tile) for tile in tiles[first : first + BATCH])
        grey = np.stack([image.resize((SIDE, SIDE), Image.Resampling.BICUBIC) for image in images])
        with torch.inference_mode():
            pixels = (torch.from_numpy(grey)[:, None] / 255 - MEAN) / DEVIATION
            tokens.append(model(pixel_values=pixels).pooler_output)
    return torch.nn.functional.normalize(torch.cat(tokens)).numpy()


def rate(queries: np.ndarray, items: np.ndarray, labels: np.ndarray) -> float:
    apart = -queries @ items.T
    np.fill_diagonal(apart, np.inf)
    hits = apart.argsort(axis=1).argsort(axis=1) < np.bincount(labels)[labels, None] - 1
    return 100 * float(np.mean((hits & (labels[:, None] == labels)).sum(axis=1) / hits.sum(axis=1)))


def main() -> None:
    torch.set_num_threads(1)
    model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    for load in datasets.brodatz, datasets.kth_tips, datasets.uc_merced:
        tiles, labels = load()
        start = time.process_time()
        items = embed(model, list(as_bytes(tiles)))
        each = 1e3 * (time.process_time() - start) / len(tiles)
        print(
            f"{load.__name__}: {rate(items, items, labels):.1f}, {each:.0f} ms a tile", flush=True
        )
        if load is datasets.brodatz:
            rng = np.random.default_rng(0)
            queries = embed(model, [retaken(tile, rng) for tile in tiles])
            print(f"retaken queries: {rate(queries, items, labels):.1f}", flush=True)


if __name__ == "__main__":
    main()
