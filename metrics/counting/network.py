"""The network that finds objects: a U-Net of four levels, the first at half the image's size."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

WIDTHS = (16, 32, 64, 96)
# For each pixel: logits of being in an object and of its depth there, the object's diameter as a power of two over
# `UNIT_DIAMETER`, and the logit of the picture being of a kind that the network does not know.
ESTIMATES = ("inside", "depth", "size", "unfamiliar")
UNIT_DIAMETER = 24


def convolution(inputs, outputs, side=3, stride=1):
    padding = (side - 1) // 2
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, side, stride, padding, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)
    )


class Residual(nn.Sequential):
    def forward(self, planes):
        return planes + super().forward(planes)


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        first, second, third, fourth = WIDTHS
        self.down = nn.ModuleList(
            [
                nn.Sequential(convolution(3, first, 4, 2), convolution(first, first)),
                nn.Sequential(convolution(first, second, stride=2), convolution(second, second)),
                nn.Sequential(convolution(second, third, stride=2), Residual(convolution(third, third))),
                nn.Sequential(
                    convolution(third, fourth, stride=2), *(Residual(convolution(fourth, fourth)) for _ in range(2))
                ),
            ]
        )
        self.narrow = nn.ModuleList([nn.Conv2d(wide, narrow, 1) for wide, narrow in pairwise(WIDTHS[::-1])])
        self.up = nn.ModuleList(
            [
                Residual(convolution(third, third)),
                Residual(convolution(second, second), convolution(second, second)),
                Residual(convolution(first, first)),
            ]
        )
        self.head = nn.Conv2d(first, 4 * len(ESTIMATES), 3, padding=1)

    def forward(self, image):
        """From (N, 3, H, W), whose sides are multiples of 16, to the estimates and the last two levels' features."""
        skips, planes = [], image
        for level in self.down:
            planes = level(planes)
            skips.append(planes)
        features = []
        for narrow, level, skip in zip(self.narrow, self.up, skips[-2::-1], strict=True):
            planes = level(skip + functional.interpolate(narrow(planes), scale_factor=2.0))
            features.append(planes)
        return functional.pixel_shuffle(self.head(planes), 2), features[-1], features[-2]


def loss_of(estimates, targets):
    """The targets' planes are those of `crops.Targets`."""
    inside, depth, size, unfamiliar = estimates.unbind(1)
    true_inside, true_depth, true_size, weight, is_unfamiliar = targets.unbind(1)
    entropy = functional.binary_cross_entropy_with_logits
    of_shapes = entropy(inside, true_inside, weight) + 2 * entropy(depth, true_depth, weight)
    of_size = (true_depth * (size - true_size).abs()).mean()
    return of_shapes + 0.3 * of_size + 0.03 * entropy(unfamiliar, is_unfamiliar)


class Muon(torch.optim.Optimizer):
    """Momentum, with each layer's step made nearly orthogonal (Jordan et al., 2024). torch's own takes no kernels."""

    def __init__(self, kernels, lr, weight_decay, momentum=0.95):
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self):
        [group] = self.param_groups
        for kernel in group["params"]:
            velocity = self.state[kernel].setdefault("velocity", torch.zeros_like(kernel))
            velocity.lerp_(kernel.grad, 1 - group["momentum"])
            step = kernel.grad.lerp(velocity, group["momentum"]).flatten(1)
            step = step / (step.norm() + 1e-7)
            for _ in range(5):  # Newton-Schulz iterations, with the published coefficients
                gram = step @ step.T
                step = 3.4445 * step + (2.0315 * gram @ gram - 4.775 * gram) @ step
            kernel.mul_(1 - group["lr"] * group["weight_decay"]).sub_(step.view(kernel.shape), alpha=group["lr"])
