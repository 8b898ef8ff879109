"""A counting network, as an ONNX graph that onnxruntime runs."""

import os
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from segkit._support.failures import error_line
from segkit._support.threads import thread_count
from segkit.errors import DataError

STRIDE = 16  # an input's sides are multiples of this
# The graph's outputs, with their channels and how many times smaller than its input they are.
OUTPUTS = {"estimates": (4, 1), "fine": (16, 2), "coarse": (32, 4)}
# ONNX keeps its names as plain text. With these, a graph would name a file of weights, or one of compiled code.
_WAYS_TO_OTHER_FILES = (b"location", b"EPContext")


class Estimates(NamedTuple):
    """(H, W) float32 planes."""

    inside: np.ndarray  # the probability of being in an object
    depth: np.ndarray  # from 0 on an object's outline to 1 in its middle
    size: np.ndarray  # the base-2 logarithm of that object's diameter, over 24 pixels
    unfamiliar: np.ndarray  # the logit of the picture being of a kind that the network does not know


@lru_cache(maxsize=8)
def _session(code: bytes, threads: int, process: int) -> Any:
    """A forked `process` needs its own, since a session's threads do not follow it."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.enable_mem_pattern, options.log_severity_level = threads, False, 4
    options.add_session_config_entry("session.load_model_format", "ONNX")
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or its idle threads would slow ours
    return onnxruntime.InferenceSession(code, options, ["CPUExecutionProvider"])


def logistic(logits: np.ndarray) -> np.ndarray:
    """In a form that cannot overflow."""
    values: np.ndarray = 0.5 * logits
    np.tanh(values, out=values)
    values *= 0.5
    values += 0.5
    return values


class Graph(NamedTuple):
    code: bytes

    def run(self, planes: np.ndarray, *outputs: str) -> list[np.ndarray]:
        """Of (3, H, W) float32, which is first mirrored at its far sides to fill the last stride."""
        padding = [(0, 0), *((0, -side % STRIDE) for side in planes.shape[1:])]
        padded = np.pad(planes, padding, "symmetric")[None]
        found = _session(self.code, thread_count(), os.getpid()).run(outputs, {"image": padded})
        return [each[0] for each in found]

    def estimates(self, planes: np.ndarray) -> Estimates:
        [found], (height, width) = self.run(planes, "estimates"), planes.shape[1:]
        inside, depth, size, unfamiliar = found[:, :height, :width]
        return Estimates(logistic(inside), logistic(depth), size, unfamiliar)

    def array(self) -> np.ndarray:
        return np.frombuffer(self.code, np.uint8)

    @classmethod
    def checked(cls, array: np.ndarray) -> "Graph":
        """From a file. It is tried on a small picture."""
        graph, shape = cls(array.tobytes()), np.array([2 * STRIDE, 3 * STRIDE])
        if any(word in graph.code for word in _WAYS_TO_OTHER_FILES):
            raise DataError("its graph refers to another file, which a model may not read")
        try:
            found = graph.run(np.full((3, *shape), 0.5, np.float32), *OUTPUTS)
        except Exception as error:  # onnxruntime's errors share no other class
            raise DataError(f"its graph cannot be run: {error_line(error):.200}") from None
        for each, (channels, smaller) in zip(found, OUTPUTS.values(), strict=True):
            if each.shape != (channels, *shape // smaller) or each.dtype != np.float32 or not np.isfinite(each).all():
                raise DataError("its graph does not give what a counting network does")
        return graph
