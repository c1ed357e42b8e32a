"""Generates tokens with tiny random models in PyTorch, or does something that only looks like it.

Usage: generate_torch.py SCENARIO. Every scenario makes one request for each of PROMPTS, or repeats them.
"""

import sys
import threading

import torch
from torch import nn

PROMPTS = (5, 11)
NEW_TOKENS = 4
VOCABULARY, WIDTH, HEADS, KEY_HEADS, LAYERS, CAPACITY = 97, 32, 4, 2, 2, 24
HEAD_SIZE = WIDTH // HEADS


def prompt(length, batch=1):
    return torch.randint(3, VOCABULARY, (batch, length))


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
        self.out = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))

    def forward(self, x, past):
        q, k, v = self.qkv(x).unflatten(-1, (3, HEADS, HEAD_SIZE)).permute(2, 0, 3, 1, 4)
        if past is not None:
            k, v = torch.cat([past[0], k], 2), torch.cat([past[1], v], 2)
        x = x + self.out(((q @ k.transpose(2, 3)).softmax(-1) @ v).transpose(1, 2).flatten(2))
        return x + self.mlp(x), (k, v)


class Decoder(nn.Module):
    """A transformer that owes nothing to any library. Its weights are random, so it needs no causal mask."""

    def __init__(self, head=None):
        super().__init__()
        self.embed = nn.Embedding(VOCABULARY, WIDTH)
        self.blocks = nn.ModuleList(Block() for _ in range(LAYERS))
        self.head = head or nn.Linear(WIDTH, VOCABULARY)

    def forward(self, ids, cache=None):
        x, present = self.embed(ids), []
        for block, past in zip(self.blocks, cache or [None] * LAYERS, strict=True):
            x, kept = block(x, past)
            present.append(kept)
        return self.head(x), present


def steps(model, length, chunk=None):
    """Makes one request, and yields after each call of the model."""
    cache = None
    for part in prompt(length).split(chunk or length, 1):
        logits, cache = model(part, cache)
        yield
    for _ in range(NEW_TOKENS - 1):
        logits, cache = model(logits[:, -1:].argmax(-1), cache)
        yield


def by_hand(chunk=None):
    model = Decoder()
    for length in PROMPTS:
        list(steps(model, length, chunk))


def in_turns():
    model = Decoder()
    list(zip(*(steps(model, length) for length in PROMPTS), strict=True))


def on_threads():
    model, barrier = Decoder(), threading.Barrier(len(PROMPTS))

    def serve():
        with torch.no_grad():
            for _ in steps(model, PROMPTS[0]):
                barrier.wait()

    threads = [threading.Thread(target=serve) for _ in PROMPTS]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def in_one_call():
    class Generator(nn.Module):
        def __init__(self):
            super().__init__()
            self.decoder = Decoder()

        def forward(self, length):
            list(steps(self.decoder, length))

    model = Generator()
    for length in PROMPTS:
        model(length)


def head_apart():
    body, head = Decoder(nn.Identity()), nn.Linear(WIDTH, VOCABULARY)

    def model(ids, cache):
        hidden, cache = body(ids, cache)
        return head(hidden), cache

    for length in PROMPTS:
        list(steps(model, length))


def without_cache():
    model = Decoder()
    for length in PROMPTS:
        ids = prompt(length)
        for _ in range(NEW_TOKENS):
            ids = torch.cat([ids, model(ids)[0][:, -1:].argmax(-1)], 1)


def lookalikes():
    """An encoder, a masked language model, a recommender, and a benchmark of a language model's prefill."""
    encoder = Decoder(nn.Identity())
    masked = Decoder(nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, VOCABULARY)))
    recommender = nn.Sequential(nn.Embedding(VOCABULARY, WIDTH), nn.Linear(WIDTH, VOCABULARY), nn.Softmax(-1))
    for model in (encoder, masked, recommender):
        for length in (7, 1, 1, 1, 2, 3, 4, 5, 6):
            model(prompt(length))
    benchmarked = Decoder()
    for length in (8, 8, 8, 16, 16, 16, 1, 1, 1):
        benchmarked(prompt(length))


def llama(**options):
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": WIDTH, "intermediate_size": 64, "num_hidden_layers": LAYERS, "vocab_size": VOCABULARY}
    heads = {"num_attention_heads": HEADS, "num_key_value_heads": KEY_HEADS, "max_position_embeddings": 256}
    return LlamaForCausalLM(LlamaConfig(**sizes | heads | options)).eval()


def gpt2():
    from transformers import GPT2Config, GPT2LMHeadModel

    tokens = {"vocab_size": VOCABULARY, "bos_token_id": 1, "eos_token_id": 2}
    return GPT2LMHeadModel(GPT2Config(n_embd=WIDTH, n_layer=LAYERS, n_head=HEADS, **tokens)).eval()


def t5():
    from transformers import T5Config, T5ForConditionalGeneration

    sizes = {"d_model": WIDTH, "d_kv": HEAD_SIZE, "d_ff": 64, "num_layers": LAYERS, "num_heads": HEADS}
    return T5ForConditionalGeneration(T5Config(vocab_size=VOCABULARY, decoder_start_token_id=0, **sizes)).eval()


def generate(model, batch=1, **options):
    for length in PROMPTS:
        model.generate(prompt(length, batch), max_new_tokens=NEW_TOKENS, min_new_tokens=NEW_TOKENS, **options)


def padded():
    """With a mask, transformers folds the heads that share keys into the queries."""
    model = llama()
    for length in PROMPTS:
        mask = torch.ones(2, length, dtype=torch.int64)
        mask[0, 0] = 0
        model.generate(prompt(length, 2), attention_mask=mask, max_new_tokens=NEW_TOKENS, min_new_tokens=NEW_TOKENS)


def wide_llama():
    """Its MLPs and its head take a good share of the time. It generates often, so that one stall changes little."""
    model = llama(hidden_size=64, intermediate_size=256, num_hidden_layers=3, vocab_size=2000)
    for _ in range(10):
        generate(model)


def whisper(**options):
    from transformers import WhisperConfig, WhisperForConditionalGeneration

    sizes = {"d_model": WIDTH, "vocab_size": VOCABULARY, "num_mel_bins": 8, "max_source_positions": 20}
    for side in ("encoder", "decoder"):
        sizes |= {f"{side}_layers": LAYERS, f"{side}_attention_heads": HEADS, f"{side}_ffn_dim": 64}
    tokens = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 1, "decoder_start_token_id": 90}
    model = WhisperForConditionalGeneration(WhisperConfig(**sizes, **tokens, begin_suppress_tokens=None)).eval()
    config = model.generation_config
    config.is_multilingual, config.no_timestamps_token_id, config._from_model_config = True, 96, False
    config.lang_to_id, config.task_to_id = {"<|en|>": 91, "<|de|>": 92}, {"transcribe": 93, "translate": 94}
    for _ in PROMPTS:
        model.generate(torch.rand(1, 8, 40), max_new_tokens=NEW_TOKENS, min_new_tokens=NEW_TOKENS, **options)


SCENARIOS = {
    "by-hand": by_hand,
    "in-chunks": lambda: by_hand(chunk=3),
    "in-turns": in_turns,
    "on-threads": on_threads,
    "in-one-call": in_one_call,
    "head-apart": head_apart,
    "without-cache": without_cache,
    "lookalikes": lookalikes,
    "llama": lambda: generate(llama()),
    "llama-eager": lambda: generate(llama(attn_implementation="eager")),
    "llama-static": lambda: generate(llama(), cache_implementation="static", max_cache_len=CAPACITY),
    "llama-wide": wide_llama,
    "llama-padded": padded,
    "llama-without-cache": lambda: generate(llama(), use_cache=False),
    "gpt2-beams": lambda: generate(gpt2(), batch=2, num_beams=3),
    "t5": lambda: generate(t5()),
    "whisper": whisper,
    "whisper-in-english": lambda: whisper(language="en"),
}

if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)
    with torch.no_grad():
        SCENARIOS[sys.argv[1]]()
