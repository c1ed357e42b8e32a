"""Stands in for an embedding server with a slow tail: server.py MODEL.onnx. It makes its own requests until Ctrl-C."""

import itertools
import sys
import time

import numpy as np
import onnxruntime

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(sys.argv[1], options)
for request in itertools.count(1):
    # Most requests are short questions, but one in 50 is a whole document.
    ids = np.ones((1, 384 if request % 50 == 0 else 16), np.int64)
    session.run(None, {"input_ids": ids, "attention_mask": ids, "token_type_ids": 0 * ids})
    time.sleep(0.02)
