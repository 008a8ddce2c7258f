#!/usr/bin/env python3
"""Learns the labels of trees such as "(3 (2 It) (4 works))" with a Tree-LSTM.

Each tree runs code of its own shape, and the library batches the trees. Without TEST, the program
tests itself on the last tenth of TRAIN. The rate falls to 0 over the epochs.

EQUIGRAD_BACKEND chooses the device. The last line is a hash of the weights, which is the same on
every backend, and the same as that of examples/tree.c.
"""

import argparse
import codecs
import hashlib
import math
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import equigrad as eg
import numpy as np
from equigrad import nn
from numpy.typing import NDArray
from tqdm import tqdm


class Tree(NamedTuple):
    """The nodes, in post-order, so that the root is last."""

    words: list[int]
    child_counts: list[int]
    labels: NDArray[np.int32]


class Network(nn.Module):
    def __init__(self, words: int, labels: int, options: argparse.Namespace) -> None:
        width, hidden = options.embedding, options.hidden
        self.embedding = nn.Embedding(words, width)
        self.lstm = nn.TreeLSTM(width, hidden, dropout=options.dropout, peepholes=False)
        self.output = nn.Linear(hidden, labels)

    def encode(self, tree: Tree) -> list[eg.Tensor]:
        """A vector for each node. A node's children are on top of the stack."""
        stack: list[nn.State] = []
        outputs = []
        for word, count in zip(tree.words, tree.child_counts, strict=True):
            if count:
                stack[-count:] = [self.lstm(None, stack[-count:])]
            else:
                stack.append(self.lstm(self.embedding(word)))
            outputs.append(stack[-1].h)
        return outputs

    def loss(self, tree: Tree) -> eg.Tensor:
        scores = self.output(eg.stack(self.encode(tree)))
        return eg.cross_entropy(scores, tree.labels).sum()


def learn(network: Network, optimizer: eg.optim.Adam, batch: list[Tree]) -> float:
    loss = eg.asarray(sum(network.loss(tree) for tree in batch)) / len(batch)
    loss.backward()
    optimizer.step()
    return float(loss)


@eg.no_grad()
def root_accuracy(network: Network, trees: list[Tree]) -> float:
    correct = 0
    for first in tqdm(range(0, len(trees), 64), "test", leave=False, disable=None):
        batch = trees[first : first + 64]
        scores = network.output(eg.stack([network.encode(tree)[-1] for tree in batch]))
        correct += np.sum(scores.argmax(-1).numpy() == [tree.labels[-1] for tree in batch])
    return correct / len(trees)


def split_mix(state: int) -> Iterator[int]:
    """The generator with which the C examples shuffle."""
    while True:
        bits = state = (state + 0x9E3779B97F4A7C15) % 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        yield bits ^ bits >> 31


def shuffled(trees: list[Tree], seed: int, epoch: int) -> list[Tree]:
    order = list(trees)
    for i, bits in zip(range(len(order)), split_mix(next(split_mix(seed)) ^ epoch), strict=False):
        place = bits % (i + 1)
        order[i], order[place] = order[place], order[i]
    return order


def train(
    network: Network,
    optimizer: eg.optim.Adam,
    trees: list[Tree],
    tests: list[Tree],
    options: argparse.Namespace,
) -> None:
    """The number of steps so far says which batch is next, so a checkpoint needs nothing else."""
    per_epoch = math.ceil(len(trees) / options.batch)
    planned = per_epoch * options.epochs
    last = min(planned, options.steps or planned)
    seed = eg.default_generator.state[0][0]  # a checkpoint brings its own
    while True:
        network.train()
        epoch = optimizer.steps // per_epoch + 1
        order = shuffled(trees, seed, epoch)
        steps = range(optimizer.steps, min(epoch * per_epoch, last))
        total, count, started = 0.0, 0, time.monotonic()
        with tqdm(steps, f"epoch {epoch}", leave=False, unit="batch", disable=None) as progress:
            for step in progress:
                first = step % per_epoch * options.batch
                batch = order[first : first + options.batch]
                optimizer.lr = options.rate * (1 - step / planned)
                total += learn(network, optimizer, batch) * len(batch)
                count += len(batch)
                progress.set_postfix_str(f"loss {total / count:.4f}", refresh=False)
        seconds = time.monotonic() - started
        if count:
            speed = f"{seconds:.2f} s, {count / seconds:.0f} trees/s"
            print(f"epoch {epoch}: loss {total / count:.4f}, {speed}", flush=True)
        if options.save:
            optimizer.save(options.save)
        print(f"test accuracy at the root: {root_accuracy(network.eval(), tests):.4f}", flush=True)
        if optimizer.steps >= last:
            return


class Node(NamedTuple):
    label: bytes
    word: bytes  # empty unless it is a leaf
    child_count: int


OPENING = re.compile(rb"\s*\(\s*([^\s()]+)(?:\s+([^\s()]+)\s*(?=\))|\s*(?=\())")
CLOSING = re.compile(rb"\s*\)")


def parse(line: bytes) -> list[Node]:
    nodes: list[Node] = []
    unclosed: list[tuple[bytes, bytes]] = []
    child_counts, place = [0], 0
    while unclosed or not nodes:
        if found := OPENING.match(line, place):
            unclosed.append((found[1], found[2] or b""))
            child_counts[-1] += 1
            child_counts.append(0)
        elif unclosed and (found := CLOSING.match(line, place)):
            nodes.append(Node(*unclosed.pop(), child_counts.pop()))
        else:
            rest = line[place:].strip()[:24].decode(errors="replace")
            where = f'"{rest}"' if rest else "the end of the line"
            raise ValueError(f"expected (label word), (label trees) or ), at {where}")
        place = found.end()
    if line[place:].strip():
        raise ValueError("expected one tree to a line")
    return nodes


def read_trees(path: Path) -> list[list[Node]]:
    text = path.read_bytes()
    if b"\0" in text:
        raise ValueError(f"{path} is not plain text; if it is UTF-16, convert it to UTF-8")
    trees = []
    for number, marked in enumerate(text.splitlines(), 1):
        line = marked.removeprefix(codecs.BOM_UTF8)  # joined files have marks in the middle
        try:
            trees += [parse(line)] if line.strip() else []
        except ValueError as error:
            raise ValueError(f"{path}:{number}: {error}") from None
    if not trees:
        raise ValueError(f"{path} has no text")
    return trees


def numbering(items: Iterable[bytes], first: int) -> dict[bytes, int]:
    return {item: number for number, item in enumerate(sorted(items), first)}


class Treebank:
    def __init__(self, train_path: Path, test_path: Path | None) -> None:
        parsed = read_trees(train_path)
        seen = len(parsed) if test_path else len(parsed) * 9 // 10
        if not seen:
            raise ValueError(f"{train_path} has one line, but training and testing each need one")
        parsed += read_trees(test_path) if test_path else []

        # Words that occur once teach the model about unknown ones, which have the number 0.
        counts = Counter(node.word for nodes in parsed[:seen] for node in nodes)
        self.words = numbering((word for word, count in counts.items() if count > 1), 1)
        self.labels = numbering({node.label for nodes in parsed for node in nodes}, 0)
        trees = [self.numbered(nodes) for nodes in parsed]
        self.training, self.tests = trees[:seen], trees[seen:]

    def numbered(self, nodes: list[Node]) -> Tree:
        words = [self.words.get(node.word, 0) for node in nodes]
        labels = np.array([self.labels[node.label] for node in nodes], np.int32)
        return Tree(words, [node.child_count for node in nodes], labels)

    def digest(self) -> str:
        trees = [(tree.words, tree.child_counts, tree.labels.tolist()) for tree in self.training]
        return hashlib.sha256(repr((list(self.words), trees)).encode()).hexdigest()


def within(kind: type, least: float, most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        value: float = kind(text)
        if not least <= value <= most:
            raise argparse.ArgumentTypeError(f"{text} is not from {least:.15g} to {most:.15g}")
        return value

    return number


def is_checkpoint(path: Path) -> bool:
    try:
        return "equigrad.trainer.method" in eg.TensorFile(path).metadata
    except (OSError, eg.BadFileError):
        return False


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("train", type=Path, metavar="TRAIN")
    parser.add_argument("test", type=Path, nargs="?", metavar="TEST")
    for name, kind, default, text in [
        ("seed", within(int, 0, 1e15 - 1), 1, "decides all that is random"),
        ("epochs", within(int, 1, 1e6), 4, "passes over the data"),
        ("steps", within(int, 1, 1e12), None, "stop early, after so many updates in all"),
        ("batch", within(int, 1, 1e6), 16, "examples for each update"),
        ("rate", within(float, 1e-9, 10), 0.004, "Adam's learning rate"),
        ("embedding", within(int, 1, 1e5), 128, "a word's width"),
        ("hidden", within(int, 1, 1e5), 128, "the Tree-LSTM's width"),
        ("dropout", within(float, 0, 1), 0.5, "of its inputs"),
    ]:
        shown = f"{text} (default {default})" if default else text
        parser.add_argument(f"--{name}", type=kind, default=default, metavar="N", help=shown)
    for name, text in [
        ("save", "write a checkpoint after each epoch, and at the end"),
        ("resume", "go on from a checkpoint of the same data and options"),
    ]:
        parser.add_argument(f"--{name}", type=Path, metavar="FILE", help=text)
    options = parser.parse_intermixed_args()

    # In `--save train.txt dev.txt`, the checkpoint's own name was forgotten.
    save = options.save
    if save == Path("-"):
        parser.error("--save needs a file, and cannot use the standard output")
    if save and save.is_file() and save.stat().st_size and not is_checkpoint(save):
        parser.error(f"--save would replace {save}, which is not a checkpoint")
    return options


def main() -> None:
    options = read_options()
    bank = Treebank(options.train, options.test)
    print(f"device: {eg.current_device().name}")
    eg.manual_seed(options.seed)
    network = Network(len(bank.words) + 1, len(bank.labels), options)
    print(f"model: {sum(parameter.size for parameter in network.parameters())} weights", flush=True)

    optimizer = eg.optim.Adam(network, clip_norm=5)
    for name in ("epochs", "batch", "rate", "embedding", "hidden", "dropout"):
        optimizer.note(name, f"{getattr(options, name):.15g}")
    if options.save or options.resume:
        optimizer.note("data_sha256", bank.digest())
    if options.resume:
        optimizer.load(options.resume)
        print(f"resumed after {optimizer.steps} updates")
    train(network, optimizer, bank.training, bank.tests, options)
    print(f"weights: {network.hash():016x}")


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, RuntimeError, MemoryError, FloatingPointError) as error:
        sys.exit(f"tree.py: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
