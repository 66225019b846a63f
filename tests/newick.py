"""A reader of Newick, after the format's grammar."""

import re

import pyarrow as pa

from stylo_spark.store.tables import SCHEMAS

LABEL = re.compile(r"('(?:[^']|'')*'|[^\s(),:;'\[\]]*)(?::([^(),;]+))?")


def branches(text):
    """{the names below a node: (its label, its length)}"""
    found = {}

    def node(at):
        below = frozenset()
        if text[at] == "(":
            while text[at] != ")":
                assert text[at] in "(,"
                names, at = node(at + 1)
                below |= names
            at += 1
        match = LABEL.match(text, at)
        label = match[1][1:-1].replace("''", "'") if match[1][:1] == "'" else match[1].replace("_", " ")
        below = below or frozenset([label])
        found[below] = label, float(match[2] or 0)
        return below, match.end()

    assert text[node(0)[1] :] == ";\n"
    return found


def as_stored(consensus):
    """Its rows, as the table that `evaluate` writes."""
    schema = SCHEMAS["consensus"]
    return pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in consensus], schema)
