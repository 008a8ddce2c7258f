"""The example that embeds sentences."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_close
from onnx_models import bytes_of
from tokenizers import Tokenizer, models, pre_tokenizers, processors

pytest.importorskip("equigrad.onnx", exc_type=ImportError)

EXAMPLE = Path(__file__).parents[2] / "examples" / "python" / "embed.py"
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "a", "cat", "sat", "down"]
TABLE = np.random.default_rng(0).normal(size=(len(WORDS), 3)).astype(np.float32)


@pytest.fixture
def embed(tmp_path, monkeypatch):
    tokenizer = Tokenizer(models.WordPiece({word: i for i, word in enumerate(WORDS)}))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.TemplateProcessing(
        [{"ids": [2]}, {"seq": "A"}, {"ids": [3]}]
    )
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    graph = """(int64[N, T] input_ids, int64[N, T] attention_mask) => (float[N, T, 3] states) {
        states = Gather(table, input_ids)
    }"""
    (tmp_path / "model.onnx").write_bytes(bytes_of(graph, table=TABLE))
    monkeypatch.chdir(tmp_path)

    def run(text, *options):
        Path("in.txt").write_bytes(text)
        monkeypatch.setattr(sys, "argv", ["embed.py", ".", "in.txt", "out.npy", *options])
        runpy.run_path(str(EXAMPLE), run_name="__main__")
        return np.load("out.npy")

    return run


def test_vectors_are_the_unit_means(embed):
    text = b"\xef\xbb\xbfa cat sat down\r\n\r\ncat\r\na dog"
    sums = np.array([TABLE[ids].sum(0) for ids in ([2, 4, 5, 6, 3], [2, 5, 3], [2, 4, 1, 3])])
    for batch in ("1", "2"):
        vectors = embed(text, "--length", "5", "--batch", batch)
        assert_close(vectors, sums / np.linalg.norm(sums, axis=1, keepdims=True))


@pytest.mark.parametrize(("text", "words"), [(b" \n", "no sentences"), (b"a\xff", "not UTF-8")])
def test_bad_sentences(embed, text, words):
    with pytest.raises(SystemExit, match=words):
        embed(text)
    assert not Path("out.npy").exists()
