"""Times `safetensors` into PyTorch, for the case `load_file`."""

import sys
import time

import torch
from safetensors.torch import load_file

CHECKED_BYTES = 1 << 20


def trial(path: str) -> int:
    """Returns the nanoseconds to load the file's one tensor, whose last bytes it checks."""
    start = time.perf_counter_ns()
    tensor = load_file(path, device="cuda")["weights"]
    torch.cuda.synchronize()
    elapsed = time.perf_counter_ns() - start
    with open(path, "rb") as file:
        file.seek(-CHECKED_BYTES, 2)
        if tensor[-CHECKED_BYTES:].cpu().numpy().tobytes() != file.read():
            sys.exit("the tensor differs from the file")
    return elapsed


print("ready")
for _ in sys.stdin:
    print(trial(sys.argv[1]))
