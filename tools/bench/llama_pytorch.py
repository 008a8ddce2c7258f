"""llama_pytorch.py FOLDER prompt|lora|full TOKENS RUNS THREADS: the PyTorch side of llama.py.

Does in float32 what `llama bench` and `llama finetune` do, and prints each run's seconds. The
first run warms up.
"""

import sys
import time
from typing import Any

import torch
from transformers import AutoModelForCausalLM


def add_adapter(linear: Any, rank: int = 8) -> list[Any]:
    a = torch.nn.Linear(linear.in_features, rank, bias=False)
    b = torch.nn.Linear(rank, linear.out_features, bias=False)
    torch.nn.init.zeros_(b.weight)
    linear.register_forward_hook(lambda _, inputs, output: output + b(a(inputs[0])))
    return [a.weight, b.weight]


def main(folder: str, task: str, count: str, runs: str, threads: str) -> None:
    torch.set_num_threads(int(threads))
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    tokens = torch.randint(model.config.vocab_size, (1, int(count) + 1))
    trained = list(model.parameters())
    if task == "lora":
        model.requires_grad_(False)
        attentions = [layer.self_attn for layer in model.model.layers]
        trained = [w for a in attentions for p in (a.q_proj, a.v_proj) for w in add_adapter(p)]
    optimizer = torch.optim.AdamW(trained, lr=2e-5, fused=True)  # its fastest form on a CPU

    for _ in range(int(runs) + 1):
        start = time.perf_counter()
        if task == "prompt":
            with torch.inference_mode():
                model(tokens[:, :-1], logits_to_keep=1)
        else:
            logits = model(tokens[:, :-1], use_cache=False).logits[0]
            torch.nn.functional.cross_entropy(logits, tokens[0, 1:]).backward()
            del logits
            torch.nn.utils.clip_grad_norm_(trained, 1)
            optimizer.step()
            optimizer.zero_grad()
        print(f"{time.perf_counter() - start:.4f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
