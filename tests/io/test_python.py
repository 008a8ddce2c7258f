#!/usr/bin/env python3
"""test_python.py EQUIGRAD RESAVE: files go both ways with Python's safetensors."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

try:
    import numpy as np
    from safetensors import safe_open
    from safetensors.numpy import load_file, save_file
except ImportError as missing:
    print(f"{missing}; pip install numpy safetensors")
    sys.exit(77)

DATA = Path(__file__).parent / "data"


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def metadata_of(path: Path) -> dict[str, str]:
    with safe_open(path, framework="numpy") as file:  # type: ignore[no-untyped-call,unused-ignore]
        return dict(file.metadata())


def assert_same(got: dict[str, Any], want: dict[str, Any]) -> None:
    assert got.keys() == want.keys()
    for name, values in want.items():
        with np.errstate(invalid="ignore"):
            floats = np.where(np.isnan(values), np.nan, values).astype(np.float32)
        assert got[name].shape == floats.shape, name
        assert got[name].tobytes() == floats.tobytes(), name


def there_and_back(resave: str, scratch: Path) -> None:
    random = np.random.default_rng(1)
    tensors: dict[str, Any] = {
        "every half": np.arange(2**16, dtype=np.uint16).view(np.float16).reshape(256, 256),
        "singles": random.standard_normal((3, 1, 4, 5), dtype=np.float32),
        "doubles": random.standard_normal(5000) * 10.0 ** random.integers(-50, 37, 5000),
        'größe "\\" 😀': np.array(0.5, dtype=np.float32),
        "empty": np.zeros((0, 3), dtype=np.float32),
    }
    save_file(tensors, scratch / "theirs", metadata={"note": "two\nlines"})
    run(resave, scratch / "theirs", scratch / "ours")
    assert_same(load_file(scratch / "ours"), tensors)


def converted(equigrad: str, scratch: Path) -> None:
    lines = (DATA / "lstm_lm.model").read_text().splitlines()
    want = {}
    for heading, numbers in zip(lines[::2], lines[1::2], strict=True):
        tag, name, shape = heading.split()[:3]
        sizes = [int(size) for size in shape.strip("{}").split(",")]
        values = np.array(numbers.split(), dtype=np.float32).reshape(sizes, order="F")
        want[name[1:].replace("/", ".")] = values.T if tag == "#LookupParameter#" else values
    run(equigrad, "convert", DATA / "lstm_lm.model", scratch / "converted")
    assert_same(load_file(scratch / "converted"), want)


def rewritten(equigrad: str, path: Path, scratch: Path) -> None:
    """Python sorts the tensors, but the metadata keeps their order."""
    metadata = metadata_of(path)
    assert metadata["equigrad.format"] == "1"
    save_file(load_file(path), scratch / "rewritten", metadata=metadata)
    before, after = (
        [line for line in run(equigrad, "inspect", each).splitlines() if "trainer/" not in line]
        for each in (path, scratch / "rewritten")
    )
    assert before == after


def checked(resave: str, path: Path, scratch: Path) -> None:
    """The checksums survive a rewrite and a foreign key, but not an edit."""
    metadata = metadata_of(path) | {"format": "np"}
    tensors = load_file(path)
    command = (resave, scratch / "theirs", scratch / "ours")
    save_file(tensors, scratch / "theirs", metadata=metadata)
    run(*command)
    tensors["doubles"][3] = 1
    save_file(tensors, scratch / "theirs", metadata=metadata)
    refused = subprocess.run(command, check=False, capture_output=True, text=True)
    assert refused.returncode and '"equigrad.checksum"' in refused.stdout + refused.stderr
    del metadata["equigrad.checksum"]
    save_file(tensors, scratch / "theirs", metadata=metadata)
    run(*command)
    assert_same(load_file(scratch / "ours"), tensors)


def sharded(equigrad: str, resave: str, folder: Path) -> None:
    """A folder as transformers writes it keeps its float16, and loses its buffers."""
    random = np.random.default_rng(2)
    shards: list[dict[str, Any]] = [
        {
            "model.embed.weight": random.standard_normal((7, 3)).astype(np.float16),
            "model.position_ids": np.arange(5, dtype=np.int64),
        },
        {
            "model.layers.0.weight": random.standard_normal((2, 5), dtype=np.float32),
            "model.mask": np.array([True, False, True]),
        },
    ]
    folder.mkdir()
    places: dict[str, str] = {}
    for number, tensors in enumerate(shards, 1):
        name = f"model-{number:05}-of-00002.safetensors"
        save_file(tensors, folder / name, metadata={"format": "pt"})
        places |= dict.fromkeys(tensors, name)
    index = folder / "model.safetensors.index.json"
    index.write_text(json.dumps({"metadata": {"total_size": 125}, "weight_map": places}, indent=2))
    assert "tensors: 4;" in run(equigrad, "inspect", index)

    weights = {k: v for shard in shards for k, v in shard.items() if v.dtype.kind == "f"}
    run(resave, folder, folder / "wide")
    assert_same(load_file(folder / "wide"), weights)
    run(resave, folder, folder / "stored", "stored")
    got = load_file(folder / "stored")
    assert got.keys() == weights.keys()
    for name, values in weights.items():
        assert got[name].dtype == values.dtype and np.array_equal(got[name], values)


def widened(rows: Any, note: str) -> Any:
    """Decodes q8 or q4 as docs/types.md describes them."""
    kind, sizes = note.split()
    length = json.loads(sizes)[-1]
    blocks = -(-length // 32)
    scales = rows[..., : 2 * blocks].copy().view(np.float16).astype(np.float32)
    data = rows[..., (blocks + 1) // 2 * 4 :].reshape(*rows.shape[:-1], blocks, -1)
    if kind == "Q8":
        integers = data.view(np.int8)
    else:
        integers = np.concatenate([data & 15, data >> 4], -1).view(np.int8) - 8
    assert not rows[..., 2 * blocks : (blocks + 1) // 2 * 4].any()
    assert not integers[..., -1, length % 32 or 32 :].any()
    return (scales[..., None] * integers + 0).reshape(*rows.shape[:-1], -1)[..., :length]


def quantised(equigrad: str, resave: str, scratch: Path) -> None:
    weights = np.random.default_rng(3).standard_normal((2, 3, 70), dtype=np.float32)
    save_file({"a.w": weights}, scratch / "floats")
    for kind, width, error in (("q8", 104, 0.02), ("q4", 56, 0.5)):
        run(resave, scratch / "floats", scratch / kind, kind)
        tensors, metadata = load_file(scratch / kind), metadata_of(scratch / kind)
        note = metadata["equigrad.stored.a.w"]
        assert note == f"{kind.upper()} [2,3,70]" and metadata["equigrad.format"] == "3"
        assert tensors["a.w"].dtype == np.uint8 and tensors["a.w"].shape == (2, 3, width)
        values = widened(tensors["a.w"], note)
        assert np.abs(values - weights).max() < error

        save_file(tensors, scratch / "rewritten", metadata=metadata)
        listed = run(equigrad, "inspect", scratch / "rewritten").splitlines()
        assert listed[-2].split() == ["dense", kind.upper(), "{2,3,70}", "a.w"]
        run(resave, scratch / "rewritten", scratch / "wide", "float32")
        assert_same(load_file(scratch / "wide"), {"a.w": values})


def main() -> None:
    equigrad, resave = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        there_and_back(resave, scratch)
        checked(resave, scratch / "ours", scratch)
        converted(equigrad, scratch)
        rewritten(equigrad, scratch / "converted", scratch)
        rewritten(equigrad, DATA / "version1.safetensors", scratch)
        sharded(equigrad, resave, scratch / "folder")
        quantised(equigrad, resave, scratch)


main()
