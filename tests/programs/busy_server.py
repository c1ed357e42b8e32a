"""A busy server to attach to. Its threads allocate, run a model and check each answer, until its input ends.

It prints "ready" once the model has run, "alive" for each line of input when every thread has answered again, and at
the end the number of wrong answers. Usage: busy_server.py onnx FILE [bytes] | torch
"""

import random
import sys
import threading
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))


def onnx_model():
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(Path(sys.argv[2]).read_bytes() if sys.argv[3:] else sys.argv[2], options)
    return lambda image: session.run(None, {"x": image})[0]


def torch_model():
    import torch

    from support.networks import mixed

    torch.set_num_threads(1)
    model = mixed()[0].requires_grad_(False)
    return lambda image: model(torch.from_numpy(image)).numpy()


infer = onnx_model() if sys.argv[1] == "onnx" else torch_model()
images = np.random.default_rng(0).random((4, 1, 3, 16, 16), np.float32)
expected = [infer(image) for image in images]
answered, wrong, is_ending = [0, 0, 0], [], False


def serve(number):
    held = []
    while not is_ending:
        which = random.randrange(len(images))
        held = [*held[-7:], bytes(random.randrange(600, 300_000))]
        try:
            if not np.array_equal(infer(images[which].copy()), expected[which]):
                wrong.append(which)
        except Exception as error:
            wrong.append(error)
        answered[number] += 1
        time.sleep(random.choice([0, 0.002]))


threads = [threading.Thread(target=serve, args=[number]) for number in range(len(answered))]
for thread in threads:
    thread.start()
print("ready", flush=True)
for _ in sys.stdin:
    before = answered.copy()
    while any(now == then for now, then in zip(answered, before, strict=True)):
        time.sleep(0.001)
    print("alive", flush=True)
is_ending = True
for thread in threads:
    thread.join()
print("wrong:", wrong)
