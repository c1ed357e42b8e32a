"""Answers three questions with SmolLM2, and knows nothing of opscope: generate.py float32|bfloat16."""

import sys

from transformers import AutoModelForCausalLM, AutoTokenizer

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"

tokenizer = AutoTokenizer.from_pretrained(NAME)
model = AutoModelForCausalLM.from_pretrained(NAME, dtype=sys.argv[1])
for question in "Why is the sky blue?", "How does a refrigerator work?", "What causes the tides?":
    prompt = tokenizer.apply_chat_template(
        [{"role": "user", "content": question}], add_generation_prompt=True, return_tensors="pt"
    )
    tokens = model.generate(**prompt, max_new_tokens=24, do_sample=False)
    print(tokenizer.decode(tokens[0, prompt["input_ids"].shape[1] :]))
