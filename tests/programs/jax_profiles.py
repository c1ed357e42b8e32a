"""Profiles small JAX programs into subfolders of the folder that is its argument.

Beside each subfolder it writes NAME.json, with the events as JAX's own reader sees them.
"""

import json
import sys
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
from jax import lax

FOLDER = Path(sys.argv[1])
IMAGES = ("NHWC", "HWIO", "NHWC")

# What a GPU's profiler writes for one step: an operation with two kernels, an operation with one, and a copy.
GPU_SPACE = """
planes { name: "/device:GPU:0"
  lines { id: 13 name: "Stream #13(Compute,MemcpyD2H)" timestamp_ns: 1000
    events { metadata_id: 1 offset_ps: 30000000 duration_ps: 400000000 stats { metadata_id: 1 uint64_value: 7 }
      stats { metadata_id: 2 str_value: "dot.1" } stats { metadata_id: 3 str_value: "jit_f" }
      stats { metadata_id: 4 str_value: "regs:32 static_shared:0 grid:4,2,1 block:128,1,1 occ_pct:50" } }
    events { metadata_id: 2 offset_ps: 430000000 duration_ps: 50000000 stats { metadata_id: 1 uint64_value: 8 }
      stats { metadata_id: 2 str_value: "dot.1" } stats { metadata_id: 3 str_value: "jit_f" } }
    events { metadata_id: 2 offset_ps: 480000000 duration_ps: 20000000 stats { metadata_id: 1 uint64_value: 9 }
      stats { metadata_id: 2 str_value: "add.2" } stats { metadata_id: 3 str_value: "jit_f" } }
    events { metadata_id: 3 offset_ps: 500000000 duration_ps: 9000000
      stats { metadata_id: 5 str_value: "kind_src:device kind_dst:pinned size:4096 dest:0 async:1" } } }
  lines { id: 99 name: "XLA Ops" timestamp_ns: 1000 events { metadata_id: 1 offset_ps: 30000000 duration_ps: 1000 } }
  event_metadata { key: 1 value { id: 1 name: "gemm_kernel" } }
  event_metadata { key: 2 value { id: 2 name: "add_kernel" } }
  event_metadata { key: 3 value { id: 3 name: "MemcpyD2H" } }
  stat_metadata { key: 1 value { id: 1 name: "correlation_id" } }
  stat_metadata { key: 2 value { id: 2 name: "hlo_op" } }
  stat_metadata { key: 3 value { id: 3 name: "hlo_module" } }
  stat_metadata { key: 4 value { id: 4 name: "kernel_details" } }
  stat_metadata { key: 5 value { id: 5 name: "memcpy_details" } }
  stat_metadata { key: 6 value { id: 6 name: "gpu_device_name" } }
  stats { metadata_id: 6 str_value: "NVIDIA H100" } }
planes { name: "/device:TPU:0" lines { id: 1 name: "XLA Ops" events { metadata_id: 1 duration_ps: 1000 } }
  event_metadata { key: 1 value { id: 1 name: "fusion" } } }
planes { name: "/host:CPU"
  lines { id: 1 name: "python" timestamp_ns: 1000
    events { metadata_id: 1 offset_ps: 0 duration_ps: 600000000 stats { metadata_id: 2 int64_value: 0 } }
    events { metadata_id: 2 offset_ps: 10000000 duration_ps: 5000000 stats { metadata_id: 1 uint64_value: 7 } }
    events { metadata_id: 2 offset_ps: 20000000 duration_ps: 5000000 stats { metadata_id: 1 uint64_value: 8 } }
    events { metadata_id: 2 offset_ps: 30000000 duration_ps: 5000000 stats { metadata_id: 1 uint64_value: 9 } } }
  event_metadata { key: 1 value { id: 1 name: "step" } }
  event_metadata { key: 2 value { id: 2 name: "cuLaunchKernel" } }
  stat_metadata { key: 1 value { id: 1 name: "correlation_id" } }
  stat_metadata { key: 2 value { id: 2 name: "step_num" } } }
"""


def ones(*shape):
    return jnp.full(shape, 0.01)


def model(weights, x):
    with jax.named_scope("stem"):
        x = jax.nn.relu(lax.conv_general_dilated(x, weights["stem"], (1, 1), "SAME", dimension_numbers=IMAGES))
    with jax.named_scope("depthwise"):
        x = lax.conv_general_dilated(x, weights["each"], (2, 2), "SAME", None, None, IMAGES, feature_group_count=16)
    with jax.named_scope("up"):
        x = lax.conv_transpose(x, weights["up"], (2, 2), "SAME").reshape(64, 128)
    for i, (first, second) in enumerate(weights["layers"]):
        with jax.named_scope(f"layers_{i}"):
            with jax.named_scope("attention"):
                heads = x.reshape(64, 4, 32)
                scores = jax.nn.softmax(jnp.einsum("qhd,khd->hqk", heads, heads))
                x = jnp.einsum("hqk,khd->qhd", scores, heads).reshape(64, 128)
            with jax.named_scope("mlp"):
                x = x + jax.nn.gelu(x @ first) @ second
    with jax.named_scope("loop"):
        x, _ = lax.scan(lambda carried, w: (jnp.tanh(carried @ w), None), x, weights["loop"])
    with jax.named_scope("head"):
        x = x.sum(0) @ weights["head"]
    with jax.named_scope("tiny_loop"):
        return lax.fori_loop(0, 7, lambda _, carried: jnp.sin(carried @ weights["tiny"]), x.reshape(2, 4))


@jax.jit
def vectors(x):
    with jax.named_scope("gemv"):
        column = x @ x[0]
    return jnp.einsum("i,j->ij", column, jnp.einsum("bi,bi->b", x, x))


def wait_for(function, x):
    return function(x).block_until_ready()


def profile(name, work, **options):
    settings = jax.profiler.ProfileOptions()
    for key, value in options.items():
        setattr(settings, key, value)
    with jax.profiler.trace(FOLDER / name, create_perfetto_trace=name == "plain", profiler_options=settings):
        work()
    (path,) = (FOLDER / name).rglob("*.xplane.pb")
    events = [
        {"name": event.name, "start": event.start_ns, "duration": event.duration_ns, "stats": dict(event.stats)}
        for plane in jax.profiler.ProfileData.from_file(str(path)).planes
        for line in plane.lines
        for event in line.events
    ]
    (FOLDER / f"{name}.json").write_text(json.dumps(events))


def main():
    weights = {
        "stem": ones(3, 3, 3, 16),
        "each": ones(3, 3, 1, 16),
        "up": ones(4, 4, 16, 16),
        "layers": [(ones(128, 256), ones(256, 128))] * 3,
        "loop": ones(5, 128, 128),
        "head": ones(128, 8),
        "tiny": ones(4, 4),
    }
    images, small, large, square = ones(2, 16, 16, 3), ones(8, 8), ones(32, 32), ones(768, 768)
    compiled = jax.jit(model)
    squared = jax.jit(lambda x: x @ x)
    gram = jax.jit(lambda x: x.T @ x)
    solve = jax.jit(jnp.linalg.inv)
    gradient = jax.jit(jax.grad(jax.named_scope("<b>dense")(lambda w, x: jnp.tanh(x @ w).sum())))
    fresh = jax.jit(lambda x: jnp.cos(x @ x))
    once = jax.jit(jax.named_scope("rows[0")(lambda x: jnp.sin(x @ x)))
    jax.block_until_ready([compiled(weights, images), squared(small), squared(large), gram(square), solve(small)])
    jax.block_until_ready([gradient(large, large), vectors(large)])

    def steps(call, inputs):
        for number, x in enumerate(inputs):
            with jax.profiler.StepTraceAnnotation("request", step_num=number):
                result = call(x)
        jax.block_until_ready(result)

    profile("plain", lambda: [compiled(weights, images).block_until_ready() for _ in range(4)])
    profile("bare", lambda: squared(small).block_until_ready(), enable_hlo_proto=False)
    profile("sizes", lambda: [squared(x).block_until_ready() for x in (small, large, large)])
    profile("library", lambda: solve(small).block_until_ready())
    profile("gradient", lambda: gradient(large, large).block_until_ready())
    profile("vectors", lambda: vectors(large).block_until_ready())
    profile("pool", lambda: [gram(square).block_until_ready() for _ in range(3)])
    profile("hasty", lambda: steps(gram, [square] * 4), python_tracer_level=0)
    for name, function, inputs in (
        ("compiling", fresh, [large] * 4),
        ("recompiling", fresh, [large, small, large]),
        ("once", once, [large]),
    ):
        waiting = partial(wait_for, function)
        profile(name, partial(steps, waiting, inputs), python_tracer_level=0)
    (FOLDER / "gpu.xplane.pb").write_bytes(jax.profiler.ProfileData.text_proto_to_serialized_xspace(GPU_SPACE))


main()
