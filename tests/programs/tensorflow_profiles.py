"""Profiles a small TensorFlow model as a graph, compiled and eagerly, into subfolders of its argument.

This is a script for the environment of `scripts/python.sh --keras`. Beside each subfolder it writes NAME.json, with the
events as TensorFlow's own protobuf classes read them.
"""

import json
import sys
from pathlib import Path

import tensorflow as tf
from tensorflow.tsl.profiler.protobuf import xplane_pb2

FOLDER = Path(sys.argv[1])
KERNEL = tf.Variable(tf.ones([3, 3, 3, 32]))
WEIGHTS = [tf.Variable(tf.ones([128, 128])) for _ in range(2)]


def model(x):
    with tf.name_scope("stem"):
        x = tf.reshape(tf.nn.conv2d(x, KERNEL, 1, "SAME"), [-1, 128])
    for i, weights in enumerate(WEIGHTS):
        with tf.name_scope(f"layers_{i}"), tf.name_scope("mlp"):
            x = tf.tanh(x @ weights)
    return x


def profile(name, function, warm=True):
    images = tf.ones([2, 16, 16, 3])
    if warm:
        function(images)
    with tf.profiler.experimental.Profile(str(FOLDER / name)):
        for _ in range(3):
            function(images).numpy()
    (path,) = (FOLDER / name).rglob("*.xplane.pb")
    events = [
        {"name": plane.event_metadata[event.metadata_id].name, "duration": event.duration_ps // 1000}
        for plane in xplane_pb2.XSpace.FromString(path.read_bytes()).planes
        for line in plane.lines
        for event in line.events
    ]
    (FOLDER / f"{name}.json").write_text(json.dumps(events))


profile("graph", tf.function(model))
profile("traced", tf.function(model), warm=False)
profile("compiled", tf.function(model, jit_compile=True))
profile("compiling", tf.function(model, jit_compile=True), warm=False)
profile("eager", model)
