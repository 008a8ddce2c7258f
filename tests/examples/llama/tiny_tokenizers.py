"""Small tokenizers of each kind that `llama` reads, and texts to try them on."""

import copy
import random
from typing import Any

PROSE = (
    "It's a truth: they'll say I'M here, and we've 12345 things, or 3.14, that don't MATTER.\n\n"
    "the cat sat on the mat, and the dog sat on the log.  \n\tdef f(x):\r\n    return x**2   \n"
)
SCRIPTS = (
    "Grüße, naïve cafe\u0301 e\u0323\u0301 e\u0301\u0323 \u212b \u0958 ſ'ſ. Привет, мир! Γειά σου "
    "你好，世界。 こんにちは 한국어 \u1112\u1161\u11ab \uac00\u11a7 مرحبا ١٢٣ שָׁלוֹם नमस्ते ४५ "
    "สวัสดี ½Ⅷ² 🙂👨\u200d👩\u200d👧 \u00a0\u2003\u180e\u0085\u2028\u3000\ufeff \x00\x04\x1c\x7f "
    "a\U00011f04b \U00011f50\U00011f51 \U00031350! \U00011de0 a\u0345\u1ac0\u0334 "
)
ADDED = "<s></s><|a|><|ab|> <|l|>  <|r|>  <|ab <|a|>b|> cafe\u0301! caf\u00e9!"
LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|"
    r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
MISSING_BYTES = b"\x04\x1c\xf5"  # as in SmolLM2, some bytes have no token
VOCABULARY = 1000

Json = dict[str, Any]


def spelling_of_bytes() -> dict[int, str]:
    visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in visible]
    return {b: chr(b) for b in visible} | {b: chr(256 + i) for i, b in enumerate(others)}


def vocabulary_and_merges() -> tuple[dict[str, int], list[list[str]]]:
    """Merges join random neighbours, across words too, so that a wrong cut changes the ids."""
    spelling = spelling_of_bytes()
    tokens = ["<s>", "</s>"] + [spelling[b] for b in range(256) if b not in MISSING_BYTES]
    corpus = bytes(b for b in (PROSE + SCRIPTS).encode() if b not in MISSING_BYTES)
    ids = [chr(tokens.index(spelling[b])) for b in corpus]
    merges: list[list[str]] = []
    draw, text = random.Random(1), ""
    while len(tokens) < VOCABULARY - 10:
        text = text if len(text) > len(ids) // 2 else "".join(ids)
        at = int(draw.random() * (len(text) - 1))
        pair = [tokens[ord(c)] for c in text[at : at + 2]]
        if "".join(pair) not in tokens:
            tokens.append("".join(pair))
        if pair not in merges:
            merges.append(pair)
        text = text.replace(text[at : at + 2], chr(tokens.index("".join(pair))))
    return {token: i for i, token in enumerate(tokens)}, merges


def added(id: int, content: str, **flags: bool) -> Json:
    plain = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    return {"id": id, "content": content, **plain, **flags}


def byte_level(use_regex: bool = True, space: bool = False) -> Json:
    return {
        "type": "ByteLevel",
        "add_prefix_space": space,
        "trim_offsets": True,
        "use_regex": use_regex,
    }


def split(pattern: Json, behavior: str = "Isolated", invert: bool = False) -> Json:
    return {"type": "Split", "pattern": pattern, "behavior": behavior, "invert": invert}


def sequence(*steps: Json) -> Json:
    return {"type": "Sequence", "pretokenizers": list(steps)}


def template() -> Json:
    names = ["<s>", "</s>"]
    start, end = ({"SpecialToken": {"id": name, "type_id": 0}} for name in names)
    first, second = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    return {
        "type": "TemplateProcessing",
        "single": [start, first, end],
        "pair": [start, first, second],
        "special_tokens": {n: {"id": n, "ids": [i], "tokens": [n]} for i, n in enumerate(names)},
    }


def tokenizers() -> dict[str, Json]:
    vocabulary, merges = vocabulary_and_merges()
    count = len(vocabulary)
    base: Json = {
        "version": "1.0",
        "added_tokens": [
            added(0, "<s>", special=True),
            added(1, "</s>", special=True),
            added(count, "<|a|>"),
            added(count + 1, "<|ab|>"),
            added(count + 2, "<|a|>b|>"),
            added(count + 3, "<|l|>", lstrip=True),
            added(count + 4, "<|r|>", rstrip=True),
            added(count + 5, "cafe\u0301!", normalized=True),
        ],
        "pre_tokenizer": byte_level(),
        "decoder": byte_level(),
        "model": {"type": "BPE", "vocab": vocabulary, "merges": merges},
    }

    def variant(model: Json | None = None, **changes: Any) -> Json:
        return copy.copy(base) | changes | {"model": base["model"] | (model or {})}

    digits = {"type": "Digits", "individual_digits": True}
    return {
        "gpt2": variant({"merges": [" ".join(pair) for pair in merges]}),
        "smollm": variant(pre_tokenizer=sequence(digits, byte_level())),
        "llama3": variant(
            {"ignore_merges": True},
            pre_tokenizer=sequence(split({"Regex": LLAMA3}), byte_level(False)),
            post_processor={"type": "Sequence", "processors": [byte_level(), template()]},
        ),
        "qwen": variant(
            normalizer={"type": "NFC"},
            pre_tokenizer=sequence(
                split({"Regex": LLAMA3.replace("{1,3}", "")}), byte_level(False)
            ),
        ),
        "spaced": variant(
            {"unk_token": "</s>", "fuse_unk": True},
            pre_tokenizer=sequence(digits | {"individual_digits": False}, byte_level(space=True)),
        ),
        "dropping": variant(
            {"unk_token": "</s>"},
            pre_tokenizer=sequence(
                split({"String": "."}, "Removed"),
                split({"Regex": r"\S+"}, "Removed", invert=True),
                byte_level(False),
            ),
        ),
        "uncut": variant(pre_tokenizer=byte_level(False)),
        "misnumbered": variant(
            added_tokens=[added(count + 7, text) for text in ("<|ab|>", "a", "<|a|>", "<|ab|>")]
        ),
    }


def random_text(seed: int, pieces: int) -> str:
    """Scraps of the texts above, so that unlike characters meet."""
    source, draw = PROSE + SCRIPTS + ADDED, random.Random(seed)
    starts = (int(draw.random() * len(source)) for _ in range(pieces))
    return "".join(source[at : at + 1 + int(draw.random() * 8)] for at in starts)


def texts() -> dict[str, str]:
    return {
        "empty": "",
        "prose": PROSE,
        "scripts": SCRIPTS,
        "added": ADDED,
        "random": random_text(2, 5000),
    }
