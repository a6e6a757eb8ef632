"""Trains a small network in PyTorch, and saves it as mine.onnx. Then:

liveness train DATA --dataset 2 --descriptor onnx --filters mine.onnx --calibrate-on HELD_OUT
make exe XYZ=042 MODELS=my-models
"""

import sys

import torch
from torch import nn

import fplive

SIDE, EPOCHS = 96, 10


def block(inputs, outputs):
    return nn.Conv2d(inputs, outputs, 3, 2, 1), nn.BatchNorm2d(outputs), nn.ReLU()


def main(data):
    torch.manual_seed(0)
    prints = fplive.pictures(data, size=SIDE)  # just what fplive will show the network
    examples = [(each[None], int(live)) for _, live, windows in prints for each in windows]

    body = nn.Sequential(*block(1, 16), *block(16, 32), *block(32, 32))
    network = nn.Sequential(body, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, 2))
    optimiser = torch.optim.Adam(network.parameters(), 0.003)
    for _ in range(EPOCHS):
        for windows, labels in torch.utils.data.DataLoader(examples, 32, shuffle=True):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(windows), labels).backward()
            optimiser.step()

    # Export `body` instead, and fplive pools its map over the finger and judges each half too.
    picture = torch.zeros(1, 1, SIDE, SIDE)
    torch.onnx.export(network.eval(), (picture,), "mine.onnx", external_data=False)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python own_network.py DATA")
    main(sys.argv[1])
