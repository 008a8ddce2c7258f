#!/usr/bin/env python3
"""make_cases.py OUT [FAMILY...]: writes the models of tests/onnx/cases in ONNX's test layout.

A case becomes the folder OUT/FAMILY/NUMBER_NAME, and a line of OUT/cases.jsonl. An empty file
"no_gradient", "no_batch" or "refused" in its folder tells test_cases.c what to leave out."""

import json
import os
import runpy
import shutil
import sys
import warnings
from pathlib import Path
from typing import Any

sys.dont_write_bytecode = True
try:
    import numpy as np
    from onnx import numpy_helper
    from onnx.reference import ReferenceEvaluator
except ImportError as missing:
    print(f"{missing}; pip install -r .ci/requirements.txt")
    sys.exit(1 if os.environ.get("CI") == "true" else 77)

import frame

FOLDER = Path(__file__).parent / "cases"


def expected_outputs(case: frame.Case, number: int) -> list[frame.Array]:
    if case.options.refused is not None:
        return []
    if case.options.expected is not None:
        return [frame.array(value) for value in case.options.expected] if number == 0 else []
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        outputs = ReferenceEvaluator(case.proto).run(None, case.data_sets[number])
    # The reference leaves some results in float64, which no case can mean.
    arrays = [np.asarray(value) for value in outputs]
    return [a.astype(np.float32) if a.dtype == np.float64 else a for a in arrays]


def write_case(case: frame.Case, folder: Path) -> dict[str, Any]:
    options, ports = case.options, case.proto.graph.output
    expected = [expected_outputs(case, number) for number in range(len(case.data_sets))]
    for number, inputs in enumerate(case.data_sets):
        place = folder / f"test_data_set_{number}"
        place.mkdir(parents=True)
        outputs = [(port.name, value) for port, value in zip(ports, expected[number], strict=False)]
        for kind, values in (("input", list(inputs.items())), ("output", outputs)):
            for index, (name, value) in enumerate(values):
                tensor = numpy_helper.from_array(value, name)
                (place / f"{kind}_{index}.pb").write_bytes(tensor.SerializeToString())
    for port, value in zip(ports, expected[0], strict=False):
        if not port.type.tensor_type.elem_type:
            port.CopyFrom(frame.declare(port.name, value, options.dynamic))
    (folder / "model.onnx").write_bytes(case.proto.SerializeToString())

    marks = {
        "no_gradient": not options.gradient,
        "no_batch": not options.batch,
        "refused": options.refused is not None,
    }
    for mark in filter(marks.get, marks):
        (folder / mark).touch()
    bodies = [case.proto.graph.node, *(function.node for function in case.proto.functions)]
    nodes = [node for body in bodies for node in frame.all_nodes(body)]
    return {
        "folder": f"{folder.parent.name}/{folder.name}",
        "ops": sorted({f"{node.domain}.{node.op_type}".lstrip(".") for node in nodes}),
        "rtol": options.rtol,
        "atol": options.atol,
        "refused": options.refused,
    }


def main(out: Path, families: list[str]) -> None:
    listing = out / "cases.jsonl"
    if listing.exists():
        shutil.rmtree(out)
    out.mkdir(parents=True, exist_ok=True)
    if any(out.iterdir()):
        sys.exit(f"{out} holds something other than cases")
    with listing.open("w") as lines:
        for family in families or sorted(path.stem for path in FOLDER.glob("*.py")):
            frame.families.append(frame.Family())
            runpy.run_path(str(FOLDER / f"{family}.py"))
            for case in frame.families[-1].cases:
                try:
                    print(json.dumps(write_case(case, out / family / case.name)), file=lines)
                except Exception as error:
                    raise RuntimeError(f"cannot make {family}/{case.name}") from error
            print(f"{family}: {len(frame.families[-1].cases)} cases")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:])
