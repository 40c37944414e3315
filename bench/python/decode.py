"""GPT-2 in PyTorch, in float32, for the cases `decode`, `decode_loop` and `decode_8`.

Its arguments are the model's folder, the number of tokens to decode, and the prompt. It writes
seeded random weights to the folder if that is empty. A request is `reference`, which gives the
tokens of `transformers`, or `eager N` or `graph N`, which time N sequences at once.
"""

import os
import sys
import time

import torch
import transformers
from torch.nn import functional

transformers.logging.disable_progress_bar()

FOLDER, COUNT, PROMPT = sys.argv[1], int(sys.argv[2]), [int(token) for token in sys.argv[3:]]
POSITIONS = len(PROMPT) + COUNT


def write_random_model() -> None:
    """Larger weights than usual keep the model from repeating one token."""
    torch.manual_seed(1)
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(initializer_range=0.06))
    for parameter in model.parameters():
        if parameter.dim() == 1:
            parameter.add_(0.05 * torch.randn_like(parameter))
    model.save_pretrained(FOLDER)


class Request:
    """One sequence, with a cache that is just long enough, and its step as a CUDA graph."""

    def __init__(self, model: transformers.GPT2LMHeadModel) -> None:
        self.model = model.transformer
        self.heads = model.config.n_head
        self.token, self.position = torch.zeros(2, 1, dtype=torch.long, device="cuda")
        self.cache = torch.zeros(len(self.model.h), 2, self.heads, POSITIONS, 64, device="cuda")
        allowed = torch.ones(POSITIONS, POSITIONS, device="cuda").tril()
        self.masks = allowed.log()
        self.stream, self.graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        torch.cuda.synchronize()
        with torch.cuda.stream(self.stream):
            self.step()
        with torch.cuda.graph(self.graph, stream=self.stream):
            self.step()

    def step(self) -> None:
        x = self.model.wte(self.token) + self.model.wpe(self.position)
        mask = self.masks[self.position]
        for layer, cache in zip(self.model.h, self.cache, strict=True):
            qkv = layer.attn.c_attn(layer.ln_1(x)).view(3, self.heads, 1, 64)
            cache.index_copy_(2, self.position, qkv[1:])
            y = functional.scaled_dot_product_attention(qkv[:1], cache[:1], cache[1:], mask)
            x = x + layer.attn.c_proj(y.reshape(1, -1))
            hidden = functional.gelu(layer.mlp.c_fc(layer.ln_2(x)), approximate="tanh")
            x = x + layer.mlp.c_proj(hidden)
        logits = functional.linear(self.model.ln_f(x), self.model.wte.weight)
        torch.argmax(logits, dim=1, out=self.token)
        self.position += 1

    def advance(self, is_graph: bool) -> None:
        with torch.cuda.stream(self.stream):
            (self.graph.replay if is_graph else self.step)()

    def start(self) -> None:
        with torch.cuda.stream(self.stream):
            self.position.zero_()
            for token in PROMPT[:-1]:
                self.token.fill_(token)
                self.graph.replay()
            self.token.fill_(PROMPT[-1])

    def read(self) -> int:
        with torch.cuda.stream(self.stream):
            return int(self.token.item())


def reference(model: transformers.GPT2LMHeadModel) -> list[int]:
    tokens = list(PROMPT)
    for _ in range(COUNT):
        tokens.append(int(model(torch.tensor([tokens], device="cuda")).logits[0, -1].argmax()))
    return tokens[len(PROMPT) :]


def trial(requests: list[Request], is_graph: bool, expected: list[int]) -> float:
    """The nanoseconds for each token. A request's next step is queued once its token is read."""
    for request in requests:
        request.start()
    torch.cuda.synchronize()
    start = time.perf_counter_ns()
    for request in requests:
        request.advance(is_graph)
    for index, token in enumerate(expected):
        for request in requests:
            if request.read() != token:
                sys.exit(f"PyTorch's token {index} differs from that of transformers")
            if index + 1 < COUNT:
                request.advance(is_graph)
    return (time.perf_counter_ns() - start) / COUNT / len(requests)


def main() -> None:
    torch.set_grad_enabled(False)
    if not os.listdir(FOLDER):
        write_random_model()
    model = transformers.GPT2LMHeadModel.from_pretrained(FOLDER).cuda().eval()
    requests, expected = [Request(model) for _ in range(8)], reference(model)
    print("ready")
    for line in sys.stdin:
        match line.split():
            case [mode, count]:
                print(trial(requests[: int(count)], mode == "graph", expected))
            case _:
                print(*expected)


main()
