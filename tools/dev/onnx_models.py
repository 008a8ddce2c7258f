#!/usr/bin/env python3
"""onnx_models.py EQUIGRAD BACKENDS FOLDER [MODEL...]: holds real models to ONNX Runtime's outputs,
which their folders in FOLDER have, and to one hash on all the backends. A model of text must also
give a sentence the same bits alone, and padded on the right in a batch."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx

# Quantised activations magnify last bits, and ONNX Runtime rounds float16 after some ops, which we
# do only at the outputs. So these are compared by the cosine of each token's vector.
LEAST_COSINES = {"quantized": 0.98, "fp16": 0.9999}

Arrays = dict[str, Any]


def read_arrays(folder: Path, kind: str) -> Arrays:
    tensors = map(onnx.load_tensor, sorted(folder.glob(f"test_data_set_0/{kind}_*.pb")))
    return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}


def first_output(tool: str, backend: str, folder: Path, inputs: Arrays) -> Any:
    with tempfile.TemporaryDirectory() as scratch:
        command = [tool, "run", str(folder / "model.onnx"), "--output", f"{scratch}/out"]
        for number, (name, value) in enumerate(inputs.items()):
            np.save(f"{scratch}/{number}.npy", value)
            command += ["--input", f"{name}={scratch}/{number}.npy"]
        environment = {**os.environ, "EQUIGRAD_BACKEND": backend}
        printed = subprocess.check_output(command, text=True, env=environment)
        return np.load(printed.splitlines()[0].rpartition(", in ")[2])


def check_outputs(tool: str, backends: str, folder: Path) -> tuple[bool, str]:
    least = next((value for key, value in LEAST_COSINES.items() if key in folder.name), None)
    command = [tool, "check", "--backends", backends, "--json", "-", "--onnx", str(folder)]
    command += ["--rtol", "1e-3", "--atol", "1e30" if least else "1e-3"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode != 0:
        return False, f"status {run.returncode}\n{run.stderr}"
    text = f"hash {json.loads(run.stdout)['models'][0]['hash']}"
    if not least:
        return True, f"{text}, within 1e-3"
    got = first_output(tool, "cpu", folder, read_arrays(folder, "input")).astype(float)
    want = next(iter(read_arrays(folder, "output").values())).astype(float)
    cosines = (got * want).sum(-1) / np.linalg.norm(got, axis=-1) / np.linalg.norm(want, axis=-1)
    return bool(cosines.min() >= least), f"{text}, cosines from {cosines.min():.6f}"


def check_padding(tool: str, backends: str, folder: Path) -> tuple[bool, str] | None:
    """None for a model to which this does not apply. Dynamic quantisation takes its scale from the
    whole batch, by its definition."""
    inputs = read_arrays(folder, "input")
    if "attention_mask" not in inputs or "quantized" in folder.name:
        return None
    graph = onnx.load(folder / "model.onnx", load_external_data=False).graph
    rows = 1 if graph.input[0].type.tensor_type.shape.dim[0].dim_value == 1 else 3
    length = 19
    alone = {name: value[:, :length] for name, value in inputs.items()}
    padded = {name: np.tile(value, (rows, 1)) for name, value in inputs.items()}
    padded["input_ids"][1:] = np.roll(padded["input_ids"][1:], 7, axis=1)
    padded["input_ids"][0, length:] = padded["attention_mask"][0, length:] = 0
    want = first_output(tool, "cpu", folder, alone).tobytes()
    for backend in backends.split(","):
        if first_output(tool, backend, folder, padded)[0, :length].tobytes() != want:
            return False, f"padding changes a sentence's bits on {backend}"
    return True, f"same bits padded, in a batch of {rows}"


def main(tool: str, backends: str, folder: Path, names: list[str]) -> int:
    models = [folder / name for name in names] or sorted(p.parent for p in folder.glob("*/*.onnx"))
    failed = 0
    for model in models:
        results = [check_outputs(tool, backends, model)]
        if results[0][0] and (padding := check_padding(tool, backends, model)):
            results.append(padding)
        is_right = all(passed for passed, _ in results)
        failed += not is_right
        texts = "; ".join(text for _, text in results)
        print(f"{'ok' if is_right else 'FAILED':7}{model.name}: {texts}", flush=True)
    print(f"{len(models) - failed} of {len(models)} models pass on {backends}")
    return 1 if failed or not models else 0


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], sys.argv[2], Path(sys.argv[3]), sys.argv[4:]))
