#!/usr/bin/env python3
"""onnx_export.py FOLDER [MODEL...]: downloads and exports real models, in ONNX's test layout, with
ONNX Runtime's outputs as the expected ones. A name that ends in _old is from PyTorch's older
exporter. Models that FOLDER already has are left as they are."""

import shutil
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download

MINILM = "Xenova/all-MiniLM-L6-v2"
IDS = np.random.default_rng(0).integers(1000, 20000, (1, 128))
TEXT = {"input_ids": IDS, "attention_mask": np.ones_like(IDS)}


def normal(*shape: int) -> Any:
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def add_data(folder: Path, inputs: dict[str, Any]) -> None:
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    names = [port.name for port in session.get_outputs()]
    outputs = dict(zip(names, session.run(None, inputs), strict=True))
    (folder / "test_data_set_0").mkdir()
    for kind, values in [("input", inputs), ("output", outputs)]:
        for index, (name, value) in enumerate(values.items()):
            tensor = onnx.numpy_helper.from_array(value, name)
            onnx.save_tensor(tensor, folder / "test_data_set_0" / f"{kind}_{index}.pb")


def minilm(folder: Path) -> None:
    file = "model_quantized" if "quantized" in folder.name else "model"
    shutil.copy(hf_hub_download(MINILM, f"onnx/{file}.onnx"), folder / "model.onnx")
    if "fp16" in folder.name:
        from onnxruntime.transformers.onnx_model import OnnxModel

        model = OnnxModel(onnx.load(folder / "model.onnx"))
        model.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True)
        model.save_model_to_file(str(folder / "model.onnx"))
    add_data(folder, {**TEXT, "token_type_ids": 0 * IDS})


def export(folder: Path, model: Any, call: Callable[..., Any], inputs: dict[str, Any]) -> None:
    """`call` takes the model and the inputs, and gives the one output. Text has dynamic axes."""
    import torch

    module = type("Wrapper", (torch.nn.Module,), {"forward": lambda m, *x: call(m.inner, *x)})()
    module.inner = model
    is_new, options = not folder.name.endswith("_old"), dict[str, Any]()
    # The newer exporter would fix an axis whose example has size 1.
    examples = [torch.tensor(np.tile(x, (2, 1)) if inputs is TEXT else x) for x in inputs.values()]
    axes = {0: "batch", 1: "tokens"}
    if inputs is TEXT and is_new:
        options["dynamic_shapes"] = ((dict.fromkeys(axes, torch.export.Dim.DYNAMIC),) * len(TEXT),)
    elif inputs is TEXT:
        options["dynamic_axes"] = dict.fromkeys(TEXT, axes)
    with torch.no_grad():
        torch.onnx.export(
            module.eval(),
            tuple(examples),
            str(folder / "model.onnx"),
            input_names=list(inputs),
            dynamo=is_new,
            verbose=False,
            **options,
        )
    add_data(folder, inputs)


def resnet18(folder: Path) -> None:
    import timm

    model = timm.create_model("resnet18.a1_in1k", pretrained=True)
    export(folder, model, lambda m, x: m(x), {"image": normal(1, 3, 224, 224)})


def distilgpt2(folder: Path) -> None:
    from transformers import AutoModelForCausalLM

    def logits(model: Any, ids: Any, mask: Any) -> Any:
        return model(input_ids=ids, attention_mask=mask, use_cache=False).logits

    export(folder, AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2"), logits, TEXT)


def whisper(folder: Path) -> None:
    from transformers import WhisperModel

    encoder = WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    export(folder, encoder, lambda m, x: m(x).last_hidden_state, {"features": normal(1, 80, 3000)})


MAKERS = {f"minilm{kind}": minilm for kind in ["", "_quantized", "_fp16"]} | {
    maker.__name__ + kind: maker
    for maker in [resnet18, distilgpt2, whisper]
    for kind in ["", "_old"]
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(MAKERS):
        sys.exit(f"{__doc__}\n\nThe models are: {' '.join(MAKERS)}")
    warnings.simplefilter("ignore")
    for wanted in sys.argv[2:] or MAKERS:
        place = Path(sys.argv[1], wanted)
        if not (place / "test_data_set_0").exists():
            print(f"Making {place}", flush=True)
            place.mkdir(parents=True, exist_ok=True)
            MAKERS[wanted](place)
