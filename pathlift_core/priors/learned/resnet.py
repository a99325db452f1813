"""The first three stages of a pretrained ResNet-18, frozen: images to a grid of features."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from pathlift_core.io.hub import weights_file
from pathlift_core.priors.learned.inference import speed_up

IMAGE_SIZE = (160, 120)  # px
GRID = (8, 10)  # rows and columns
CHANNELS = 384


class ResNet(nn.Module):
    """Its tensors have timm's names."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(_Block(64, 64), _Block(64, 64))
        self.layer2 = nn.Sequential(_Block(64, 128), _Block(128, 128))
        self.layer3 = nn.Sequential(_Block(128, 256), _Block(256, 256))

    def forward(self, images: Tensor) -> Tensor:
        """(N, 3, 120, 160) to (N, 80, 384). The two stages weigh alike in each cell."""
        stem = functional.max_pool2d(self.bn1(self.conv1(images)).relu(), 3, 2, 1)
        fine = self.layer2(self.layer1(stem))
        stages = (functional.avg_pool2d(fine, 3, 2, 1), self.layer3(fine))
        cells = torch.cat([functional.normalize(stage, dim=1) for stage in stages], dim=1)
        return cells.flatten(2).transpose(1, 2)


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(outputs))

    def forward(self, hidden: Tensor) -> Tensor:
        inner = self.bn1(self.conv1(hidden)).relu()
        return (self.bn2(self.conv2(inner)) + self.downsample(hidden)).relu()


def load_resnet(name: str | Path) -> ResNet:
    """From a name on the hub or a folder. Only the tensors are read."""
    path = weights_file(name, "encoder")
    network = ResNet()
    try:
        tensors = load_file(path)
        network.load_state_dict({key: tensors[key] for key in network.state_dict()})
    except (SafetensorError, KeyError, RuntimeError) as error:
        raise ValueError(f"{path} is not timm's ResNet-18: {error!s:.200}") from error
    speed_up(network)
    return network.requires_grad_(False)
