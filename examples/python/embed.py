#!/usr/bin/env python3
"""Turns sentences into unit vectors, with a BERT-like encoder that was exported to ONNX.

    hf download Xenova/all-MiniLM-L6-v2 onnx/model.onnx tokenizer.json --local-dir minilm
    embed.py minilm sentences.txt vectors.npy

The hash at the end is the same on every backend. Needs tqdm, and tokenizers 1.0 or later."""

import argparse
import hashlib
import sys
from pathlib import Path

import equigrad as eg
import numpy as np
from equigrad.onnx import InferenceSession
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation
from tqdm import tqdm


def read_sentences(path: Path) -> list[str]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8, at byte {error.start}") from None
    sentences = [line for line in lines if line.strip()]
    if not sentences:
        raise ValueError(f"{path} has no sentences")
    return sentences


def tokenize(path: Path, sentences: list[str], length: int) -> list[list[int]]:
    try:
        tokenizer = Tokenizer.from_str(path.read_text(encoding="utf-8-sig")).compile()
    except ValueError as error:
        raise ValueError(f"{path} is no tokenizer: {error}") from None
    # A special token's name in a sentence, such as [SEP], is ordinary text.
    encodings = tokenizer.encode_batch(
        sentences, encode_special_tokens=True, padding=None, truncation=Truncation(length)
    )
    return [encoding.ids for encoding in encodings]


def embed(session: InferenceSession, batch: list[list[int]]) -> NDArray[np.float32]:
    ids = np.zeros((len(batch), max(map(len, batch))), np.int64)
    mask = np.zeros_like(ids)
    for row, tokens in enumerate(batch):
        ids[row, : len(tokens)] = tokens
        mask[row, : len(tokens)] = 1
    feed = {"input_ids": ids, "attention_mask": mask}
    if any(port.name == "token_type_ids" for port in session.get_inputs()):
        feed["token_type_ids"] = np.zeros_like(ids)
    vectors = eg.tensor(session.run(None, feed)[0], eg.float32)

    # Once it is normalised, the sum over the tokens is as good as their mean.
    if vectors.ndim == 3:
        vectors = eg.sum(vectors * mask[:, :, None], axis=1)
    return (vectors / eg.sqrt(eg.sum(eg.square(vectors), axis=-1, keepdims=True) + 1e-12)).numpy()


def run(options: argparse.Namespace) -> None:
    nested = options.folder / "onnx" / "model.onnx"
    model = options.model or (nested if nested.exists() else options.folder / "model.onnx")
    sentences = read_sentences(options.sentences)
    tokens = tokenize(options.folder / "tokenizer.json", sentences, options.length)
    session = InferenceSession(model)

    # Sentences of like lengths share a batch, which then needs little padding.
    order = sorted(range(len(tokens)), key=lambda i: len(tokens[i]))
    parts = []
    with tqdm(total=len(order), unit="sentence", disable=None) as progress:
        for start in range(0, len(order), options.batch):
            parts.append(embed(session, [tokens[i] for i in order[start : start + options.batch]]))
            progress.update(len(parts[-1]))
    vectors = np.concatenate(parts)[np.argsort(order)]
    np.save(options.output, vectors)
    print(f"{options.output}: {len(vectors)} vectors of {vectors.shape[1]}")
    print(f"vectors: {hashlib.sha256(vectors.tobytes()).hexdigest()[:16]}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="with tokenizer.json and the ONNX file")
    parser.add_argument("sentences", type=Path, help="one on each line; blank lines are skipped")
    parser.add_argument("output", type=Path, help="a .npy file, which gets a row for each")
    parser.add_argument("--model", type=Path, help="in place of onnx/model.onnx or model.onnx")
    parser.add_argument("--batch", type=int, default=32, help="sentences in each run (32)")
    parser.add_argument("--length", type=int, default=128, help="most tokens of a sentence (128)")
    options = parser.parse_args()
    if options.batch < 1 or not 3 <= options.length <= 65536:
        parser.error("--batch must be 1 or more, and --length from 3 to 65536")
    if options.output.suffix != ".npy" or not options.output.parent.is_dir():
        parser.error("the output must be a .npy file, in a folder that exists")
    try:
        run(options)
    except (OSError, ValueError, TypeError, IndexError, RuntimeError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
