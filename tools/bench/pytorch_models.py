"""The benchmark's tagger and language model, batched by hand in PyTorch.

They use its fused LSTM and its fused Adam, with SparseAdam for the table. Sentences are either
packed, or padded so that oneDNN runs the LSTM; the caller keeps whichever is faster.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import rnn

EMBEDDING, TAGGER_HIDDEN, MIXED, LM_HIDDEN = 128, 50, 32, 256
CHECKED_UPDATES = 4


class Weights:
    """Hands out the flat array, in the order in which Equigrad's model added its parameters."""

    def __init__(self, flat: Tensor) -> None:
        self.rest = flat

    def take(self, *shape: int) -> Tensor:
        count = torch.Size(shape).numel()
        taken, self.rest = self.rest[:count], self.rest[count:]
        return taken.reshape(shape).clone()

    def linear(self, inputs: int, outputs: int, *, bias: bool) -> nn.Linear:
        layer = nn.Linear(inputs, outputs, bias=bias)
        layer.weight.data = self.take(outputs, inputs)
        if bias:
            layer.bias.data = self.take(outputs)
        return layer

    def lstm(self, hidden: int, directions: int) -> list[dict[str, Tensor]]:
        """PyTorch has the last two gates the other way round. Its second bias holds the forget
        gate's."""
        shapes = {"weight_ih": (EMBEDDING,), "weight_hh": (hidden,), "bias_ih": ()}
        forget_bias = torch.tensor([0.0, 1, 0, 0]).repeat_interleave(hidden)
        return [
            {
                name: self.take(4, hidden, *shape)[[0, 1, 3, 2]].flatten(0, 1)
                for name, shape in shapes.items()
            }
            | {"bias_hh": forget_bias}
            for _ in range(directions)
        ]


def make_lstm(directions: Sequence[dict[str, Tensor]]) -> nn.LSTM:
    lstm = nn.LSTM(
        EMBEDDING, directions[0]["weight_hh"].shape[1], bidirectional=len(directions) > 1
    )
    for suffix, weights in zip(("_l0", "_l0_reverse"), directions, strict=False):
        for name, value in weights.items():
            getattr(lstm, name + suffix).data = value.clone()
        getattr(lstm, "bias_hh" + suffix).requires_grad = False
    return lstm


class Training:
    """A call makes one update, and gives the first losses."""

    def __init__(self, name: str, inputs: Sequence[Tensor], *, packs: bool) -> None:
        tokens, places, sizes, flat = inputs
        words, labels, self.batch = (int(size) for size in sizes)
        pairs = tokens[:, :2].long()
        self.sentences = [pairs[start : start + length] for start, length in places.long().tolist()]
        self.packs, self.next = packs, 0
        self.losses: list[float] = []

        weights = Weights(flat)
        self.table = nn.Embedding.from_pretrained(
            weights.take(words, EMBEDDING), freeze=False, sparse=True
        )
        if name == "tagger":
            directions = weights.lstm(TAGGER_HIDDEN, 2)
            self.top = nn.Sequential(
                weights.linear(2 * TAGGER_HIDDEN, MIXED, bias=False),
                nn.Tanh(),
                weights.linear(MIXED, labels, bias=False),
            )
        else:
            directions = weights.lstm(LM_HIDDEN, 1)
            self.top = nn.Sequential(weights.linear(LM_HIDDEN, labels, bias=True))
        self.lstms = [make_lstm(directions)] if packs else [make_lstm([d]) for d in directions]
        dense = [
            p for part in (*self.lstms, self.top) for p in part.parameters() if p.requires_grad
        ]
        self.optimisers = (
            torch.optim.Adam(dense, fused=True),
            torch.optim.SparseAdam([self.table.weight]),
        )

    def packed(self, sentences: list[Tensor]) -> tuple[Tensor, Tensor]:
        tokens = rnn.pack_sequence(sorted(sentences, key=len, reverse=True))
        x = rnn.PackedSequence(self.table(tokens.data[:, 0]), tokens.batch_sizes)
        return self.lstms[0](x)[0].data, tokens.data[:, 1]

    def padded(self, sentences: list[Tensor]) -> tuple[Tensor, Tensor]:
        tokens = torch.cat(sentences)
        lengths = torch.tensor([len(sentence) for sentence in sentences])
        columns, steps = (torch.arange(int(lengths.max())) < lengths[:, None]).nonzero().unbind(1)
        x = self.table(tokens[:, 0])
        outputs = []
        for lstm, rows in zip(self.lstms, (steps, lengths[columns] - 1 - steps), strict=False):
            places = rows * self.batch + columns
            grid = x.new_zeros(int(lengths.max()) * self.batch, EMBEDDING).index_copy(0, places, x)
            outputs.append(
                lstm(grid.view(-1, self.batch, EMBEDDING))[0].flatten(0, 1).index_select(0, places)
            )
        return torch.cat(outputs, 1), tokens[:, 1]

    def __call__(self) -> Sequence[Tensor]:
        numbers = range(self.next, self.next + self.batch)
        self.next += self.batch
        sentences = [self.sentences[number % len(self.sentences)] for number in numbers]
        h, labels = self.packed(sentences) if self.packs else self.padded(sentences)
        loss = functional.cross_entropy(self.top(h), labels, reduction="sum")
        loss.backward()
        for optimiser in self.optimisers:
            optimiser.step()
            optimiser.zero_grad()
        self.losses.append(loss.item())
        return [torch.tensor(self.losses[:CHECKED_UPDATES])]
