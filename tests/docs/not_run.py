"""What the manual shows and test_snippets.py does not run, with the reasons."""

# Commands of `sh` blocks that have this text. Their syntax and options are still checked.
COMMANDS = {
    "hf download ": "downloads; the page's script makes a tiny model in its place",
    "tools/run": "builds the project; tools/dev/install-check runs it",
    "tools/test": "is what runs this test",
    "pip install": "builds the project; tools/dev/wheel-check runs it",
    "pip wheel": "is a stage of .ci/run, in tools/dev/wheel-check",
    "-m build --sdist": "is in that stage too",
    "cmake -S ": "builds the project",
    "sudo ": "needs root; the tests of tests/install install into a folder",
    "tools/kernel-check": "is a stage of .ci/run",
    "opencl:rusticl": "is a stage of .ci/run",
    "tools/gpu-check": "needs a GPU; test_gpu_check.sh rehearses it on the emulator",
    "--backends cuda": "needs a GPU; cuda.digest and cuda.onnx_cases run on the emulator",
    "$(mktemp -d)": "empties the caches, for a timing",
    "time llama ": "is that timing",
    "equigrad bench   ": "takes minutes",
    "--pytorch ": "needs PyTorch, and takes minutes",
    "generate_cases.py": "needs PyTorch",
}

# Whole blocks that start with this text.
BLOCKS = {
    "name: Equigrad": "is a workflow for GitHub; its scripts' syntax and options are checked",
    "for (each block)": "is pseudocode; tests/ops/test_attention.c holds the op to it in C",
}
