"""Writes eight sentences as examples for `--inputs`: sentences.py TOKENIZER.json FOLDER. It needs tokenizers 0.x."""

import sys
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

SENTENCES = [
    "How do I reset my password?",
    "The parcel arrived two days late, and the box was wet.",
    "Which trains run to the airport on Sunday mornings?",
    "Please cancel my order.",
    "After the last update, the application closes whenever I open a large photo.",
    "Bake the bread for forty minutes, then let it cool on a rack before you slice it.",
    "Is the museum free for children?",
    "The river rose all night, and by morning the lower road was closed in both directions.",
]

tokenizer = Tokenizer.from_file(sys.argv[1])
# Padding would count in each layer's error, although nobody reads those positions.
tokenizer.no_padding()
folder = Path(sys.argv[2])
folder.mkdir(exist_ok=True)
for index, sentence in enumerate(SENTENCES):
    tokens = tokenizer.encode(sentence)
    np.savez(
        folder / f"{index}.npz",
        input_ids=[tokens.ids],
        attention_mask=[tokens.attention_mask],
        token_type_ids=[tokens.type_ids],
    )
