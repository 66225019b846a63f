"""Trees of texts: Ward's clustering, the consensus of several trees, and Newick."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from stylo_spark.kernels.compiled import F64


class Fork(NamedTuple):
    """A tree is a list of these, each after its children. Nodes are numbered leaves first, then forks."""

    children: tuple[int, ...]
    height: float
    support: float | None = None


def ward(euclidean: F64) -> list[Fork]:
    """Clusters by Ward's method, from distances in SciPy's condensed form."""
    from scipy.cluster.hierarchy import linkage

    merges = linkage(euclidean, "ward").tolist()
    return [Fork((int(one), int(other)), height) for one, other, height, _ in merges]


def ward_d(distances: F64) -> list[Fork]:
    """Clusters a square table as R's hclust(method = "ward.D") does, which is stylo's default.

    SciPy squares the distances that it is given, and R does not.
    """
    roots = np.sqrt(distances[np.triu(np.ones(distances.shape, bool), 1)])
    return [fork._replace(height=fork.height**2) for fork in ward(roots)]


def consensus(trees: Sequence[Sequence[Fork]], ids: Sequence[str]) -> list[tuple]:
    """Gives the rows of `consensus`: the branches that most of the trees have. No two can conflict."""
    counts: Counter[int] = Counter()
    for forks in trees:
        below = [1 << leaf for leaf in range(len(ids))]  # each node's leaves, as bits
        for fork in forks:
            below.append(sum(below[child] for child in fork.children))
        counts.update(below[len(ids) :])
    kept = sorted((leaves.bit_count(), leaves) for leaves, count in counts.items() if 2 * count > len(trees))
    parents: dict[int, int] = {}
    orphans = {leaf: 1 << leaf for leaf in range(len(ids))}
    for node, (_, leaves) in enumerate(kept, len(ids)):
        parents |= {child: node for child, its in orphans.items() if its & leaves}
        orphans = {child: its for child, its in orphans.items() if not its & leaves} | {node: leaves}
    nodes = [*((name, None) for name in ids), *((None, counts[leaves] / len(trees)) for _, leaves in kept)]
    return [(n, parents.get(n), *node) for n, node in enumerate(nodes)]


def stored_tree(table: pa.Table) -> tuple[list[Fork], list[str]]:
    """The forks and the leaves' names in the table `consensus`. A fork's height is its level."""
    levels: list[int] = []
    forks, ids, children = [], [], defaultdict(list)
    for row in table.sort_by("node").to_pylist():
        children[row["parent"]].append(row["node"])
        own = tuple(sorted(children[row["node"]], key=lambda child: -levels[child]))  # loose leaves last
        levels.append(max((levels[child] + 1 for child in own), default=0))
        if own:
            forks.append(Fork(own, levels[-1], None if row["parent"] is None else row["support"]))
        else:
            ids.append(row["doc_id"])
    return forks, ids


def newick(forks: Sequence[Fork], names: Sequence[str], lengths: bool) -> str:
    """Writes a tree in the Newick format. Supports are the forks' labels, in per cent."""
    nodes = {leaf: (_quoted(name), 0.0) for leaf, name in enumerate(names)}
    for node, fork in enumerate(forks, len(names)):
        branches = (
            f"{text}:{fork.height - height:.9g}" if lengths else text
            for text, height in map(nodes.pop, fork.children)
        )
        support = "" if fork.support is None else f"{100 * fork.support:.3g}"
        nodes[node] = f"({','.join(branches)}){support}", fork.height
    ((text, _),) = nodes.values()
    return text + ";\n"


def _quoted(name: str) -> str:
    """Even an underscore needs quotes, or it is read as a space. No label may break a line."""
    if re.fullmatch(r"[A-Za-z0-9./-]+", name):
        return name
    return "'" + re.sub(r"[\x00-\x1f\x85\u2028\u2029]", " ", name).replace("'", "''") + "'"
