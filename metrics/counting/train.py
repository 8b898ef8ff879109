"""Train a counting network. Run the same command again to go on from where it stopped."""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from crops import Crops, prepared
from network import Muon, Network, loss_of

from segkit.evaluation import load_dataset

BATCH, SAVE_EVERY, WARM_UP = 12, 250, 100
DECAYING_SHARE = 0.6  # of the steps, over which the learning rate falls to 0


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a data set whose train split numbers its objects")
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--diameter", type=float, required=True, help="at which the network sees most objects")
    parser.add_argument("--simulate-nuclei", action="store_true")
    parser.add_argument("--stained-from", type=int, help="the step from which stained images are drawn more often")
    parser.add_argument("--rare-kinds", action="store_true", help="also simulate flat discs and blank JPEG files")
    parser.add_argument("--rate", type=float, default=1, help="a factor of the usual learning rate")
    parser.add_argument("--start", type=Path, help="another checkpoint, whose weights are the first")
    return parser.parse_args()


def read_crops(options):
    loaded = (sample.load() for sample in load_dataset(options.data, split="train"))
    pictures = [prepared(image[..., :3], truth[0]) for image, truth in loaded]
    return Crops(pictures, options.diameter, options.simulate_nuclei, options.rare_kinds, np.random.default_rng(0))


def main():
    options, device = arguments(), "cuda" if torch.cuda.is_available() else "cpu"
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    network = Network().to(device, memory_format=torch.channels_last)
    kernels = [each for each in network.parameters() if each.ndim == 4 and each is not network.head.weight]
    others = [each for each in network.parameters() if all(each is not kernel for kernel in kernels)]
    optimisers = {Muon(kernels, 0.01, 0.03): 0.01, torch.optim.AdamW(others, weight_decay=0, fused=True): 0.003}
    parts, done = [network, *optimisers], 0
    if options.checkpoint.exists():
        saved = torch.load(options.checkpoint, device)
        done = saved["steps"]
        for part, state in zip(parts, saved["states"], strict=True):
            part.load_state_dict(state)
    elif options.start:
        network.load_state_dict(torch.load(options.start, device)["states"][0])

    crops, losses, start = read_crops(options), [], time.monotonic()
    for step in range(done + 1, options.steps + 1):
        if options.stained_from and step >= options.stained_from:
            crops.favour_bright(5)
        random = np.random.default_rng([1 + bool(options.start), step])  # so that a resumed run draws the same crops
        drawn = zip(*(crops.draw(random) for _ in range(BATCH)), strict=True)
        images, targets = (torch.from_numpy(np.array(each, np.float32)).to(device) for each in drawn)
        loss = loss_of(network(images.contiguous(memory_format=torch.channels_last))[0], targets)
        network.zero_grad()
        loss.backward()
        share = min(1, step / WARM_UP, (options.steps + 1 - step) / (DECAYING_SHARE * options.steps))
        for optimiser, rate in optimisers.items():
            optimiser.param_groups[0]["lr"] = rate * share * options.rate
            optimiser.step()
        losses.append(loss.item())
        if step % SAVE_EVERY == 0 or step == options.steps:
            scratch = options.checkpoint.with_suffix(".part")
            torch.save({"steps": step, "states": [part.state_dict() for part in parts]}, scratch)
            scratch.replace(options.checkpoint)
            print(
                f"step {step}: loss {np.mean(losses[-SAVE_EVERY:]):.4f}, {time.monotonic() - start:.0f} s", flush=True
            )


if __name__ == "__main__":
    main()
