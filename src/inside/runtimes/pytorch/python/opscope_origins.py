"""Finds the modules that each call in Inductor's wrapper came from.

Inductor can record that itself, but only as it compiles, and asking it to changes the keys of its cache. The graph that
Dynamo traced and the wrapper both exist even if the cache is warm, so the two are matched here:

1. Most external calls have a comment that leads to their node in the graph. Such a call and its node are an anchor.
2. Any other node is in the first kernel that has read all the anchors that the node depends on.
"""

import collections
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from opscope_wrapper import Call

PRODUCTS = {"linear", "matmul", "mm", "bmm", "addmm", "baddbmm", "mv", "einsum"}
# These only describe a tensor, or usually do nothing in inference, so they name no call.
VIEWS = {
    *("view", "view_as", "reshape", "flatten", "unflatten", "transpose", "permute", "t", "squeeze", "unsqueeze"),
    *("expand", "expand_as", "getitem", "getattr", "split", "chunk", "unbind", "narrow", "size", "detach", "dropout"),
    *("contiguous", "to", "float", "type_as"),
}
# Inductor may fold these into a convolution or a product. A kernel that has one has it in its name.
FOLDABLE = {"add", "batch_norm", "relu", "leaky_relu", "gelu", "silu", "sigmoid", "tanh", "hardtanh", "hardswish"}
# A kernel counts for the module of the first of these operators that it has.
HEAVIEST_FIRST = ("mm", "matmul", "linear", "norm", "softmax", "pool", "mean", "sum", "embedding")


@dataclass(eq=False)
class Node:
    index: int
    operator: str
    path: str
    inputs: list["Node"]
    is_output: bool
    users: list["Node"] = field(default_factory=list)
    step: int | None = None  # The position of the call that computes it.
    is_anchor: bool = False
    needs: int = 0  # A bit for each anchor from which a path without another anchor leads to it.

    def is_convolution(self) -> bool:
        return bool(re.fullmatch(r"conv(olution|(_?transpose)?\dd)", self.operator))

    def has_several_calls(self) -> bool:
        return bool(re.search("attention|transformer|einsum|lstm|gru", self.operator))

    def multiplies(self) -> bool:
        return self.operator in PRODUCTS or self.is_convolution() or self.has_several_calls()


def nodes_of(graph: Any, paths: dict[str, str]) -> dict[str, Node]:
    """Copies what is needed of a traced graph, by the nodes' names. The compiler goes on to change the graph."""
    nodes: dict[str, Node] = {}
    for node in graph.nodes:
        if not node.op.startswith("call_"):
            continue
        operator = (
            str(getattr(node.target, "__name__", node.target)).partition(".")[0].strip("_").replace("iadd", "add")
        )
        inputs = [nodes[source.name] for source in node.all_input_nodes if source.name in nodes]
        is_output = any(user.op == "output" for user in node.users)
        made = nodes[node.name] = Node(len(nodes), operator, paths[node.name], inputs, is_output)
        for source in inputs:
            source.users.append(made)
    return nodes


def common_path(paths: list[str]) -> str:
    shared = []
    for names in zip(*(path.split(".") for path in paths), strict=False):
        if len(set(names)) > 1:
            break
        shared.append(names[0])
    return ".".join(shared)


def is_product(call: Call) -> bool:
    if call.source is None:
        return bool(re.search(r"mm|conv|linear|attention|rnn", call.callee))
    return "micro_gemm" in call.source or "tl.dot(" in call.source


def calls_external(call: Call, word: str) -> bool:
    """A generated kernel's name proves nothing, since it also lists operators that ran before it."""
    return call.source is None and word in call.callee


def may_compute(call: Call, node: Node) -> bool:
    return node.operator not in FOLDABLE or call.source is None or node.operator in call.callee


def latest_free_product(last: Node) -> Node | None:
    """A comment may end with an activation that was folded into the product, instead of the product itself."""
    found, seen = [last], {last}
    for node in found:
        if not node.multiplies() and not node.is_anchor:
            found += [source for source in node.inputs if source not in seen]
            seen.update(node.inputs)
    free = [node for node in found if node.multiplies() and not node.is_anchor]
    return max(free, key=lambda node: node.index, default=None)


def computed_inputs(node: Node) -> Iterator[Node]:
    for source in node.inputs:
        while source.operator in VIEWS and source.inputs and not source.is_anchor:
            source = source.inputs[0]
        if not source.is_anchor:
            yield source


class Matcher:
    def __init__(self, nodes: dict[str, Node], calls: list[Call]) -> None:
        self.by_name, self.nodes, self.calls = nodes, list(nodes.values()), calls
        self.step_of = {call: step for step, call in enumerate(calls)}
        self.anchors: dict[Call, Node] = {}
        self.paths: dict[Call, str] = {}  # Of the anchors whose module is known.
        self.known: dict[Call, int] = {}  # As Node.needs, for what a call reads.

    def anchor(self, call: Call, node: Node, path: str) -> None:
        node.is_anchor, node.step = True, max(node.step or 0, self.step_of[call])
        self.anchors[call], self.paths[call] = node, path

    def free_products(self) -> list[Call]:
        """Attention is left out, because Inductor may have made it of several nodes."""
        free = [call for call in self.calls if call not in self.anchors]
        return [call for call in free if is_product(call) and not calls_external(call, "attention")]

    def anchor_by_comments(self) -> None:
        for call in self.calls:
            last = self.by_name.get(call.named_nodes[-1]) if call.named_nodes else None
            if last is None or not (call.source is None or is_product(call)):
                continue
            node = latest_free_product(last) if is_product(call) and not last.has_several_calls() else last
            if node is not None and (not calls_external(call, "attention") or node.has_several_calls()):
                self.anchor(call, node, node.path)

    def anchor_in_order(self, are_convolutions: bool) -> None:
        """Frozen and autotuned products may have no comment. Inductor is free to reorder those of parallel branches."""
        depths: dict[Node, int] = {}
        for node in self.nodes:
            depths[node] = max((depths[source] for source in node.inputs), default=0) + node.multiplies()
        calls = [call for call in self.free_products() if calls_external(call, "conv") == are_convolutions]
        nodes = [
            node
            for node in self.nodes
            if not node.is_anchor and (node.is_convolution() if are_convolutions else node.operator == "linear")
        ]
        parallel = collections.defaultdict(list)
        for node in nodes:
            parallel[depths[node]].append(node.path)
        for call, node in zip(calls, nodes, strict=True) if len(calls) == len(nodes) else ():
            self.anchor(call, node, common_path(parallel[depths[node]]))

    def follow_edges(self) -> None:
        for node in self.nodes:
            for source in node.inputs:
                node.needs |= 1 << source.index if source.is_anchor else source.needs
        for call in self.calls:
            self.known[call] = 0
            for producer in call.producers:
                anchor = self.anchors.get(producer)
                self.known[call] |= 1 << anchor.index if anchor else self.known.get(producer, 0)

    def first_step_for(self, node: Node) -> int:
        earliest = max(source.step or 0 for source in node.inputs)
        if node.operator in VIEWS:
            return earliest
        able = (
            call for call in self.calls[earliest:] if call not in self.anchors and node.needs & ~self.known[call] == 0
        )
        first = next(able, None)
        if first is not None and node.multiplies() and not is_product(first):
            first = next(filter(is_product, able), first)
        return self.step_of[first] if first is not None and may_compute(first, node) else earliest

    def last_step_for(self, node: Node) -> int | None:
        """A node that depends on no anchor, such as a mask, is computed just before it is needed."""
        steps = []
        for user in node.users:
            call = None if user.step is None else self.calls[user.step]
            makers = [] if call is None else call.producers if call in self.anchors else [call]
            steps += sorted(self.step_of[maker] for maker in makers if maker not in self.anchors)[-1:]
        return min(steps, default=len(self.calls) - 1 if node.is_output else None)

    def nodes_by_call(self) -> dict[Call, list[Node]]:
        others = [node for node in self.nodes if not node.is_anchor]
        for node in others:
            node.step = self.first_step_for(node) if node.needs else None
        for node in reversed(others):
            node.step = node.step if node.needs else self.last_step_for(node)
        found = collections.defaultdict(list)
        for node in others:
            if node.step is not None and node.operator not in VIEWS:
                found[self.calls[node.step]].append(node)
        # A node may be spread over several kernels, and the last one writes the input of an anchor.
        for call, anchor in self.anchors.items():
            for node in computed_inputs(anchor):
                able = [maker for maker in call.producers if node.needs & ~self.known[maker] == 0]
                if makers := [
                    maker for maker in able if maker not in self.anchors and node.needs and may_compute(maker, node)
                ]:
                    found[max(makers, key=self.step_of.__getitem__)].append(node)
        # Inductor does write a comment for each of Triton's kernels.
        for call in self.calls:
            if call.source is not None and call.named_nodes:
                named = [self.by_name[name] for name in call.named_nodes if name in self.by_name]
                found[call] = [node for node in named if not node.is_anchor and node.operator not in VIEWS]
        return found


def heaviest_first(nodes: list[Node]) -> list[Node]:
    def rank(node: Node) -> tuple[bool, int, int, int]:
        first = next((at for at, word in enumerate(HEAVIEST_FIRST) if word in node.operator), len(HEAVIEST_FIRST))
        return not node.needs, first, -node.needs.bit_length(), node.index

    return sorted(nodes, key=rank)


def has_foreign_comments(nodes: dict[str, Node], calls: list[Call]) -> bool:
    """Models that compute the same share a cached wrapper, whose comments name the nodes of the first of them."""

    def fits(call: Call) -> bool:
        named = [nodes[name] for name in call.named_nodes if name in nodes]
        return any(map(Node.is_convolution, named)) if calls_external(call, "conv") else call.named_nodes[-1] in nodes

    return not all(fits(call) for call in calls if call.named_nodes and is_product(call))


def modules_of_calls(nodes: dict[str, Node], calls: list[Call]) -> dict[Call, list[str]]:
    """Gives the paths of each call's modules, the main one first. A call whose modules are unknown is left out."""
    has_subgraphs = any(call.is_in_subgraph for call in calls)
    calls = [call for call in calls if not call.is_in_subgraph]
    if not calls:
        return {}
    for call in calls if has_foreign_comments(nodes, calls) else ():
        call.named_nodes = []
    matcher = Matcher(nodes, calls)
    matcher.anchor_by_comments()
    matcher.anchor_in_order(are_convolutions=True)
    matcher.anchor_in_order(are_convolutions=False)
    matcher.follow_edges()
    # Without the anchors of all its layers, the rest of the graph cannot be followed.
    is_lost = any(
        not node.is_anchor and (node.is_convolution() or node.operator == "linear") for node in nodes.values()
    )
    computed = {} if has_subgraphs or (is_lost and matcher.free_products()) else matcher.nodes_by_call()
    modules: dict[Call, list[str]] = {}
    for call in reversed(calls):
        paths = [node.path for node in heaviest_first(computed.get(call, []))]
        anchor = matcher.anchors.get(call)
        if anchor is not None:
            # A guess is dropped if the call does not read what its node does.
            is_sure = bool(call.named_nodes) or anchor.needs & ~matcher.known[call] == 0
            paths = [matcher.paths[call], *paths] if is_sure else []
        if paths:
            modules[call] = list(dict.fromkeys(paths))
        # A kernel without nodes of its own only rearranges a tensor for a later call.
        for producer in call.producers if computed and call in modules else ():
            if producer not in matcher.anchors:
                modules[producer] = modules[call][:1]
    return modules
