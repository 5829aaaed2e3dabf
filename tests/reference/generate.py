"""Compares gpu-generate with transformers, in results and in speed.

usage: generate.py GPU_GENERATE GENERATE_PROBE real [MODEL]
       generate.py GPU_GENERATE GENERATE_PROBE expected > crates/gpu-generate/tests/generate/trained.json
       generate.py GPU_GENERATE GENERATE_PROBE random FOLDER [135M|1B|8B]...

`real` runs a trained model on the CPU, and `expected` prints what CI holds it to. `random` writes models
of real shapes with random weights to FOLDER, and runs them on an NVIDIA GPU. Logits pass if they are as
close to those of transformers in f32 as twice the distance of transformers in bf16.
"""

import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

# They are loaded by name, so that checking this file's types does not need them.
torch = importlib.import_module("torch")
transformers = importlib.import_module("transformers")
tokenizers = importlib.import_module("tokenizers")

BANDWIDTH = 3.35e12
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPTS = [
    "What is the capital of France?",
    "Write a Python function that reverses a string.",
    "Explain gravity in one sentence.",
    "Translate to German: the weather is lovely.",
    "Count from 1 to 10. " * 60,
]
SIZES = ["vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers"]
SIZES += ["num_attention_heads", "num_key_value_heads", "tie_word_embeddings"]
SHAPES = {
    "135M": [49152, 576, 1536, 30, 9, 3, True],
    "1B": [128256, 2048, 8192, 16, 32, 8, True],
    "8B": [128256, 4096, 14336, 32, 32, 8, False],
}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "factor": 32.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 8192,
}
FIRST_TOKEN = """
import sys, time, torch
from transformers import LlamaForCausalLM, PreTrainedTokenizerFast, logging
logging.disable_progress_bar()
start = time.perf_counter()
ids = PreTrainedTokenizerFast.from_pretrained(sys.argv[1])("t1 t2 t3", return_tensors="pt").input_ids
model = LlamaForCausalLM.from_pretrained(sys.argv[1], dtype=torch.bfloat16, device_map="cuda")
with torch.no_grad():
    model(ids.cuda()).logits[0, -1].argmax().item()
print(time.perf_counter() - start)
"""


def output(command: list[str], **variables: str) -> str:
    environment = os.environ | variables
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def probe(folder: str, ids: list[int], steps: int, *rest: str, **variables: str) -> Any:
    arguments = [folder, ",".join(map(str, ids)), str(steps), *(rest or ["graph"])]
    return json.loads(output([sys.argv[2], *arguments], **variables))


def least_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def compare_logits(folder: str, narrow: Any, wide: Any, ids: list[int], steps: int) -> None:
    with tempfile.NamedTemporaryFile() as file:
        tokens = probe(folder, ids, steps, "graph", file.name)["tokens"]
        ours = np.fromfile(file.name, np.float32).reshape(steps + 1, -1)
    text = torch.tensor([ids + tokens[:-1]], device=wide.device)
    theirs, exact = (it(text).logits[0, len(ids) - 1 :].float().cpu().numpy() for it in (narrow, wide))
    error, allowed = (float(np.abs(it - exact).max()) for it in (ours, theirs))
    print(f"  {len(ids)} + {steps} tokens: logits within {error:.3f}, transformers' within {allowed:.3f}")
    assert error <= 2 * allowed
    assert tokens == ours.argmax(1).tolist()


class Trained:
    """A trained model in transformers, on the CPU, in bf16 (`narrow`) and in f32 (`wide`)."""

    def __init__(self, name: str) -> None:
        hub = importlib.import_module("huggingface_hub")
        files = ["config.json", "generation_config.json", "tokenizer*.json", "*.jinja", "model*.safetensors*"]
        self.folder = name if Path(name).is_dir() else hub.snapshot_download(name, allow_patterns=files)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(self.folder)
        load = transformers.AutoModelForCausalLM.from_pretrained
        self.narrow, self.wide = (load(self.folder, dtype=it) for it in (torch.bfloat16, torch.float32))

    def answer(self, prompt: str) -> tuple[list[int], list[int], str]:
        """The prompt's tokens, and the tokens and text of the greedy answer."""
        messages = [{"role": "user", "content": prompt}]
        chat = self.tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        ids = self.tokenizer(chat, add_special_tokens=False).input_ids
        answer = self.wide.generate(torch.tensor([ids]), max_new_tokens=40, do_sample=False)[0, len(ids) :]
        return ids, answer.tolist(), self.tokenizer.decode(answer, skip_special_tokens=True)


def print_expected() -> None:
    trained = Trained(MODEL)
    ids, tokens, answer = trained.answer(PROMPTS[0])
    text = torch.tensor([ids + tokens[:-1]])
    theirs, exact = (it(text).logits[0, len(ids) - 1 :].float() for it in (trained.narrow, trained.wide))
    logits = [[(at, round(row[at].item(), 3)) for at in row.topk(8).indices.tolist()] for row in exact]
    error = round((theirs - exact).abs().max().item(), 3)
    print(json.dumps({"model": MODEL, "prompt": PROMPTS[0], "answer": answer, "error": error, "logits": logits}))


def real(name: str = MODEL) -> None:
    os.environ["STREAMEXEC_DEVICE"] = "host"
    trained = Trained(name)
    folder, narrow, wide = trained.folder, trained.narrow, trained.wide
    for prompt in PROMPTS:
        ids, _, expected = trained.answer(prompt)
        print(repr(expected))
        compare_logits(folder, narrow, wide, ids, 40)
        found = output([sys.argv[1], "--model", folder, "--temperature=0", "--max-tokens=40", prompt])
        assert found == expected + "\n", found
    ids, steps = ids[:16], 64
    ours = steps / min(probe(folder, ids, steps)["decode"])
    for model in (narrow, wide):
        greedy = partial(model.generate, torch.tensor([ids]), do_sample=False, eos_token_id=None)
        first, whole = (least_seconds(partial(greedy, max_new_tokens=it)) for it in (1, steps + 1))
        theirs = steps / (whole - first)
        print(f"{ours:.1f} tokens/s, transformers in {model.dtype} {theirs:.1f}: {ours / theirs:.2f}x")


def write_random(folder: str, shape: str) -> Any:
    rope = {"rope_theta": 500000.0} | (LLAMA3_ROPE if shape == "1B" else {"rope_type": "default"})
    sizes = dict(zip(SIZES, SHAPES[shape], strict=True))
    config = transformers.LlamaConfig(
        **sizes, rope_parameters=rope, max_position_embeddings=131072, eos_token_id=None
    )
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    for weight in model.parameters():
        if weight.dim() == 1:
            weight.uniform_(0.5, 1.5)
    model.save_pretrained(folder, max_shard_size="5GB")
    words = {f"t{at}": at for at in range(config.vocab_size)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, unk_token="t0"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(f"{folder}/tokenizer.json")
    return model.eval()


class StaticCache:
    """What transformers' own static cache does, with the position in a tensor that a graph advances."""

    def __init__(self, config: Any, length: int) -> None:
        shape = (config.num_hidden_layers, 2, 1, config.num_key_value_heads, length, config.head_dim)
        self.layers = torch.zeros(shape, dtype=torch.bfloat16, device="cuda")
        self.position = torch.zeros(1, dtype=torch.long, device="cuda")

    def update(self, keys: Any, values: Any, layer: int, *_: Any) -> list[Any]:
        pairs = zip(self.layers[layer], (keys, values), strict=True)
        return [cached.index_copy_(2, self.position, new) for cached, new in pairs]

    def get_seq_length(self, *_: Any) -> int:
        return 0


def replay_seconds(work: Callable[[], object], replays: int, reset: Callable[[], object]) -> float:
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()

    def run() -> None:
        reset()
        for _ in range(replays):
            graph.replay()
        torch.cuda.synchronize()

    return least_seconds(run) / replays


def torch_step_seconds(model: Any, steps: int) -> float:
    cache, columns = StaticCache(model.config, steps), torch.arange(steps, device="cuda")
    token = torch.ones((1, 1), dtype=torch.long, device="cuda")

    def step() -> None:
        mask, ids = (columns <= cache.position).view(1, 1, 1, -1), cache.position[None]
        logits = model(token, attention_mask=mask, position_ids=ids, past_key_values=cache).logits
        token.copy_(logits.argmax(-1))
        cache.position += 1

    return replay_seconds(step, steps, cache.position.zero_)


def measure(folder: str, model: Any) -> None:
    config, steps = model.config, 512
    weights = sum(2 * it.numel() for it in model.parameters())
    read = weights - (0 if config.tie_word_embeddings else 2 * config.vocab_size * config.hidden_size)
    theirs, plain = torch_step_seconds(model, steps), {"STREAMEXEC_NO_DEPENDENT_LAUNCH": "1"}
    print(f"  decode, PyTorch's graph: {1 / theirs:.0f} tokens/s")
    for mode, variables in [("launches", plain), ("launches", {}), ("graph", plain), ("graph", {})]:
        report = probe(folder, [1], steps, mode, **variables)
        ours, name = min(report["decode"]) / steps, f"{mode}, {'plain' if variables else 'dependent'}"
        share = read / ours / BANDWIDTH
        print(f"  decode, {name}: {1 / ours:.0f} tokens/s, {share:.1%} of the bandwidth, {theirs / ours:.2f}x")
    cache = 4 * (steps + 1) * config.num_hidden_layers * config.num_key_value_heads * config.head_dim
    share, beyond = report["reserved"] / (weights + cache), (report["reserved"] - weights - cache) >> 20
    print(f"  memory with workspaces: {share:.3f}x the weights and the used cache, or {beyond} MiB more")

    ids = torch.arange(512, device="cuda")[None]
    prefill = partial(model, ids, logits_to_keep=1)
    eager = least_seconds(lambda: prefill().logits.argmax().item())
    graph = replay_seconds(prefill, 1, lambda: None)
    ours = min(probe(folder, ids[0].tolist(), 0)["prefill"])
    print(f"  prefill: {ours * 1e3:.2f} ms, {eager / ours:.2f}x PyTorch, {graph / ours:.2f}x its graph")


def first_token_seconds(folder: str) -> float:
    command, start = [sys.argv[1], "--model", folder, "--raw", "t1 t2 t3"], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        assert child.stdout and child.stdout.read(1)
        seconds = time.perf_counter() - start
        child.stdout.close()
    assert child.returncode == 0
    return seconds


def random(root: str, *shapes: str) -> None:
    for shape in shapes or SHAPES:
        print(shape)
        folder = f"{root}/{shape}"
        narrow = write_random(folder, shape)
        wide = transformers.LlamaForCausalLM.from_pretrained(folder, dtype=torch.float32, device_map="cuda")
        # Each run grows the cache by a page or more, and the second has two chunks of prompt.
        for length in (5, 1100):
            compare_logits(folder, narrow, wide, [at * 37 % 40000 for at in range(length)], 200)
        del wide
        torch.cuda.empty_cache()
        measure(folder, narrow)
        if shape == "8B":
            ours = min(first_token_seconds(folder) for _ in range(2))
            theirs = min(float(output([sys.executable, "-c", FIRST_TOKEN, folder])) for _ in range(2))
            print(f"  first token: {ours:.2f} s, transformers {theirs:.2f} s: {theirs / ours:.2f}x")


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    transformers.logging.disable_progress_bar()
    modes: dict[str, Callable[..., None]] = {"real": real, "expected": print_expected, "random": random}
    modes[sys.argv[3]](*sys.argv[4:])
