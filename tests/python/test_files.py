"""Weights and dicts of tensors in files."""

import json
import struct
from pathlib import Path

import equigrad as eg
import numpy as np
import pytest
from equigrad import nn
from helpers import assert_same

STORED = {"float32": "F32", "float64": "F64", "float16": "F16", "int64": "I64", "uint8": "U8"}


def write_safetensors(path, arrays):
    """As another program would."""
    header, data = {}, b""
    for name, array in arrays.items():
        offsets = [len(data), len(data) + array.nbytes]
        stored = STORED.get(array.dtype.name, "BOOL")
        header[name] = {"dtype": stored, "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)
    return path


def network():
    net = nn.Module()
    net.words, net.blocks = nn.Embedding(4, 2), [nn.Linear(2, 2), nn.LayerNorm(2)]
    net.head = nn.Linear(2, 4, bias=False)
    net.head.weight = net.words.weight
    return net


def test_a_module_is_saved_under_its_paths_and_in_its_types(tmp_path):
    net, path = network(), tmp_path / "net"
    net.blocks[0].to("q8")
    net.save(path, {"note": "größe"})
    other = network().load(path)
    assert (other.hash(), other.blocks[0].weight.dtype) == (net.hash(), eg.q8)
    with eg.TensorFile(path) as file:
        assert (file.format, file.metadata["note"]) == ("safetensors", "größe")
        assert file.info[0] == ("words.weight", (4, 2), "F32", eg.float32, True, False)
        assert set(file) == set(net.state_dict())
        assert_same(file["head.weight"], net.words.weight)
    with pytest.raises(ValueError, match="closed"):
        file["head.weight"]


def test_a_part_loads_by_prefix_subset_or_position(tmp_path):
    net, path = network(), tmp_path / "net"
    net.save(path)
    assert nn.Linear(2, 2).load(path, "blocks.0").hash() == net.blocks[0].hash()
    part = nn.Module()
    part.head = nn.Linear(2, 4, bias=False)
    start = part.hash()
    with pytest.raises(eg.BadFileError, match="no parameter takes"):
        part.load(path)
    assert part.hash() == start
    assert part.load(path, matching="subset").hash() == net.words.hash()
    renamed = nn.Sequential(nn.Linear(2, 2), nn.LayerNorm(2), nn.Embedding(4, 2))
    assert renamed.load(path, matching="position")[2].hash() == net.words.hash()
    with pytest.raises(eg.BadFileError, match="epsilon"):
        nn.LayerNorm(2, 0.5).load(path, "blocks.1")


def test_a_state_dict_goes_through_a_file(tmp_path):
    net, path = network(), tmp_path / "state"
    eg.save(net.state_dict(), path)
    loaded, other = eg.load(path), network()
    assert loaded["head.weight"] is loaded["words.weight"]
    other.load_state_dict(loaded)
    assert other.hash() == network().load(path).hash() == net.hash()


def test_tensors_keep_their_types(tmp_path, rng):
    x = eg.tensor(rng.normal(size=(2, 40)))
    tensors = {name: x.astype(name) for name in ("float32", "bfloat16", "float16", "q8", "q4")}
    tensors |= {"a.view": x.T[1::2], "a": eg.tensor(1.5), "empty": eg.zeros((0, 2))}
    eg.save(tensors | {"array": np.ones(2)}, tmp_path / "all")
    loaded = eg.load(tmp_path / "all")
    assert list(loaded) == [*tensors, "array"]
    for name, want in tensors.items():
        assert loaded[name].dtype == want.dtype
        assert_same(loaded[name], want)


def test_other_programs_files_and_shards_load(tmp_path):
    first = {"h": np.ones(3, np.float16), "i": np.array([[-7]]), "b": np.array([True, False])}
    second = {"u": np.array([200], np.uint8), "d": np.array(0.1)}
    write_safetensors(tmp_path / "1.safetensors", first)
    write_safetensors(tmp_path / "2.safetensors", second)
    places = dict.fromkeys(first, "1.safetensors") | dict.fromkeys(second, "2.safetensors")
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    loaded = eg.load(tmp_path)
    for name, want in (first | second | {"d": np.float32(0.1)}).items():
        assert_same(loaded[name], want)


def test_a_dynet_model_loads(tmp_path):
    path = tmp_path / "model"
    path.write_text("#Parameter# /a/w {2} 33 ZERO_GRAD\n+1.00000000e+00 -2.00000000e+00 \n")
    assert [x.tolist() for x in eg.load(path).values()] == [[1, -2]]
    net = nn.Module()
    net.w = eg.Parameter(shape=2)
    assert net.load(path, "/a").w.tolist() == [1, -2]
    assert eg.TensorFile(path).module().hash() == net.hash()


@pytest.mark.parametrize("mmap", [False, True])
def test_a_file_becomes_a_module(mmap, tmp_path):
    net, path = network(), tmp_path / "net"
    net.save(path)
    file = eg.TensorFile(path)
    whole = file.module(mmap=mmap, verify=not mmap, tables=["blocks.0.weight"])
    assert whole.hash() == net.hash()
    assert whole.get_parameter("head.weight") is whole.get_parameter("words.weight")
    assert [p.is_table for p in whole.parameters()] == [True, True, False, False, False]
    assert file.module("q8").hash() == net.to("q8").hash()
    matrices = file.module(lambda info: eg.bfloat16 if len(info.shape) == 2 else None)
    assert [p.dtype for p in matrices.parameters()] == [eg.bfloat16] * 2


def test_a_checkpoint_gives_its_weights(tmp_path):
    layer, path = nn.Linear(2, 2), tmp_path / "checkpoint"
    optimizer = eg.optim.Adam(layer)
    optimizer.step()
    optimizer.save(path)
    assert list(eg.load(path)) == ["weight", "bias"]
    assert any(info.is_state for info in eg.TensorFile(path).info)


def test_failures_name_their_cause_and_lose_nothing(tmp_path):
    path = tmp_path / "file"
    with pytest.raises(FileNotFoundError):
        eg.load(path)
    eg.save({"x": [1.0, 2.0]}, path)
    saved = path.read_bytes()
    for tensors, metadata, error, text in [
        ({"a/b": [1]}, None, ValueError, "slash"),
        ({"a/b": [1.0]}, None, ValueError, "slash"),
        ({1: [1.0]}, None, TypeError, "not a str"),
        ({"x": [1.0]}, {"equigrad.format": "9"}, ValueError, "reserved"),
        (Path("swapped"), None, TypeError, "and then a path"),
    ]:
        with pytest.raises(error, match=text):
            eg.save(tensors, path, metadata)
    assert path.read_bytes() == saved
    path.write_bytes(saved[:-1] + b"\x01")
    with pytest.raises(eg.BadFileError, match="checksum"):
        eg.load(path)


def test_integers_keep_their_types_and_values(tmp_path):
    path = tmp_path / "file"
    limits = [np.iinfo(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
    arrays = {str(each.dtype): np.array([[each.min, 1, each.max]], each.dtype) for each in limits}
    arrays |= {"mask": np.array([True, False, True]), "step": np.array(7), "none": np.arange(0)}
    for weights in ({}, {"w": np.float32([1, 2])}, {"w": np.float16([1, 2, 3])}):
        eg.save(arrays | weights, path)
        loaded = eg.load(path)
        assert loaded.keys() == (arrays | weights).keys()
        for name, want in (arrays | weights).items():
            assert_same(loaded[name], want)
        contents = path.read_bytes()
        header = json.loads(contents[8 : 8 + int.from_bytes(contents[:8], "little")])
        for name, want in (arrays | weights).items():
            assert header[name]["data_offsets"][0] % want.itemsize == 0
        assert list(eg.TensorFile(path).module().state_dict()) == list(weights)
    eg.save({"step": 7}, path)
    path.write_bytes(path.read_bytes()[:-1] + b"\x01")
    with pytest.raises(eg.BadFileError, match="checksum"):
        eg.load(path)
