"""Make a model's file from checkpoints: the network as an ONNX graph, with its settings and its credit."""

import argparse
import json
from pathlib import Path

import torch
from network import Network

from segkit.methods.counting.graph import OUTPUTS, Graph
from segkit.methods.counting.model import Counter, Settings


def graph_of(checkpoints):
    network, states = Network(), [torch.load(each, "cpu")["states"][0] for each in checkpoints]
    network.load_state_dict({name: sum(state[name] for state in states) / len(states) for name in states[0]})
    sides = {axis: 16 * torch.export.Dim(name, min=1) for axis, name in ((2, "rows"), (3, "columns"))}
    exported = torch.onnx.export(
        network.eval(),
        (torch.zeros(1, 3, 64, 96),),
        input_names=["image"],
        output_names=list(OUTPUTS),
        dynamic_shapes=[sides],
        opset_version=18,
        verbose=False,
    ).model_proto
    exported.ir_version = 9  # which the oldest onnxruntime that segkit admits can read
    graph = exported.graph
    for part in (exported, graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del part.metadata_props[:]  # they hold the paths of this machine
    return Graph(exported.SerializeToString())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoints", type=Path, nargs="+", help="stages of one training, whose weights are averaged")
    parser.add_argument("description", type=Path, help="JSON with the model's name, settings and info")
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    described = json.loads(options.description.read_text("utf-8"))
    counter = Counter(
        described["name"], graph_of(options.checkpoints), Settings(**described["settings"]), described["info"]
    )
    counter.save(options.output)


if __name__ == "__main__":
    main()
