"""Writes stored/dino.json, by PyTorch: python tests/golden_dino.py

Needs torch and transformers. It shares no code with fplive, nor with the script that exports the
graph: the whole published model gets a colour picture, and masks its attention off the finger.
"""

import json
from pathlib import Path

import numpy as np
from golden_resnet import picture

GOLDEN = Path(__file__).parent / "stored" / "dino.json"
PATCH, GRID, BLOCKS = 14, 37, 6
ROWS, COLUMNS = 5, 7


def patches():
    return picture()[: ROWS * PATCH, : COLUMNS * PATCH]


def by_pytorch():
    import torch
    from transformers import Dinov2Model

    model = Dinov2Model.from_pretrained("facebook/dinov2-small").eval()
    grey = torch.from_numpy(patches()).float()
    top, left = (GRID - ROWS) // 2, (GRID - COLUMNS) // 2
    canvas, on_finger = torch.zeros(GRID * PATCH, GRID * PATCH), torch.zeros(GRID, GRID).bool()
    on_finger[top : top + ROWS, left : left + COLUMNS] = True
    under = on_finger.repeat_interleave(PATCH, 0).repeat_interleave(PATCH, 1)
    canvas[under] = ((grey - grey.mean()) / grey.std(correction=0)).ravel()
    seen = torch.cat([torch.tensor([True]), on_finger.ravel()])
    with torch.no_grad():
        found = model(canvas.expand(1, 3, -1, -1), None, seen[None], output_hidden_states=True)
    tokens = found.hidden_states[BLOCKS][0, seen][1:].numpy().astype(float)
    return np.hstack([tokens.mean(axis=0), tokens.std(axis=0)]).round(4).tolist()


if __name__ == "__main__":
    GOLDEN.write_text(json.dumps(by_pytorch()) + "\n")
