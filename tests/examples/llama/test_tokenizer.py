#!/usr/bin/env python3
"""The ids are those of Hugging Face's tokenizers, and other kinds of tokenizer are refused.

token_ids.json has that library's count and CRC-32 of the ids for each tokenizer and text.
`tools/dev/llama-check --record` writes it.
"""

import json
import zlib
from pathlib import Path

from llama_support import TOKENIZERS, Json, ids_of, run, run_tests
from tiny_tokenizers import PROSE, byte_level, sequence, split, texts

RECORDED = json.loads((Path(__file__).parent / "token_ids.json").read_text())
HERE = Path()


def use(tokenizer: Json) -> None:
    Path("tokenizer.json").write_text(json.dumps(tokenizer))


def test_ids() -> None:
    for kind, tokenizer in TOKENIZERS.items():
        use(tokenizer)
        for name, text in texts().items():
            ids = ids_of(HERE, text)
            found = f"{len(ids)} {zlib.crc32(str(ids).encode()):08x}"
            assert found == RECORDED[kind][name], (kind, name, ids[:100])


def test_long_words() -> None:
    """Were any step quadratic, these would outlast the test's time limit."""
    use(TOKENIZERS["qwen"])
    for unit in ("the", " ", "\u0301\u0323", "<|a"):
        assert len(
            run("tokenize", HERE, "-", stdin=(unit * (10**6 // len(unit.encode()))).encode())
        )


def test_saved_forms() -> None:
    use(TOKENIZERS["gpt2"])
    ids = ids_of(HERE, PROSE)
    edited = json.dumps(TOKENIZERS["gpt2"], indent=1, ensure_ascii=False).replace("\n", "\r\n")
    Path("tokenizer.json").write_bytes(edited.encode("utf-8-sig"))
    assert ids_of(HERE, PROSE) == ids
    for data, cause in {
        edited.encode("utf-16"): "UTF-16",
        edited.encode()[:5000]: r"line \d+",
        b"version https://git-lfs.github.com/spec/v1\n": "LFS",
        b"[]": "object",
    }.items():
        Path("tokenizer.json").write_bytes(data)
        run("tokenize", HERE, "-", status=2, says=f"tokenizer.json.*{cause}")


def test_refusals() -> None:
    run("tokenize", HERE, "-", status=2, says="tokenizer.json: No such file")
    base = TOKENIZERS["gpt2"]
    changes: dict[str, Json] = {
        "Unigram": {"model": base["model"] | {"type": "Unigram"}},
        "byte_fallback": {"model": base["model"] | {"byte_fallback": True}},
        "dropout": {"model": base["model"] | {"dropout": 0.1}},
        "end_of_word_suffix": {"model": base["model"] | {"end_of_word_suffix": "</w>"}},
        "merges.*nothing": {"model": base["model"] | {"merges": ["a nothing"]}},
        "vocab is -1": {"model": base["model"] | {"vocab": {"a": -1}}},
        "NFKC": {"normalizer": {"type": "Sequence", "normalizers": [{"type": "NFKC"}]}},
        "Metaspace": {"pre_tokenizer": {"type": "Metaspace"}},
        "pre_tokenizer is missing": {"pre_tokenizer": None},
        "before ByteLevel": {"pre_tokenizer": sequence(byte_level(), {"type": "Digits"})},
        "Contiguous": {"pre_tokenizer": sequence(split({"Regex": "a"}, "Contiguous"))},
        "pattern.*Han": {"pre_tokenizer": sequence(split({"Regex": r"\p{Han}"}))},
        r"pattern.*\(a": {"pre_tokenizer": sequence(split({"Regex": "(a"}))},
        "RobertaProcessing": {"post_processor": {"type": "RobertaProcessing"}},
        "WordPiece": {"decoder": {"type": "WordPiece"}},
        "truncation": {"truncation": {"max_length": 5}},
        "single_word": {"added_tokens": [base["added_tokens"][0] | {"single_word": True}]},
    }
    for name, change in changes.items():
        use(base | change)
        run("tokenize", HERE, "-", status=2, says=name)
    use(base)
    assert run("tokenize", HERE, "-", stdin=b"ab\xff", status=2, says="UTF-8, from byte 2") == b""


run_tests(globals())
