"""Classes, mailboxes or cases. A text's candidates are the authors who have a text in its pool."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from stylo_spark.corpus import pool_key
from stylo_spark.kernels.compiled import NOBODY, Rows
from stylo_spark.methods.style.limits import Mask
from stylo_spark.stages.catalog import Catalog


@dataclass(frozen=True)
class Pools:
    """They are numbered as in `names`. The next number is an empty pool, and NOBODY is no pool."""

    names: pa.Array
    pool: Rows  # of each text
    members: csr_array  # (n_pools + 2, n_authors), so that the last row, NOBODY's, can have every author

    @classmethod
    def of(cls, column: pa.ChunkedArray, catalog: Catalog) -> "Pools":
        """Takes the pool of each of the catalog's texts."""
        names, n = column.drop_null().unique(), len(catalog.authors)
        pool = pc.index_in(column, names).fill_null(NOBODY).to_numpy()
        placed = (pool != NOBODY) & (catalog.author != NOBODY)
        cells = np.append(pool[placed], [len(names) + 1] * n), np.append(catalog.author[placed], range(n))
        members = csr_array((np.ones(len(cells[0]), bool), np.array(cells, int)), (len(names) + 2, n))
        return cls(names, pool, members)

    def authors_in(self, pools: Rows) -> Mask:
        """Marks each pool's authors."""
        distinct, rows = np.unique(pools, return_inverse=True)
        return self.members[distinct].toarray()[rows]

    def numbers(self, typed: Sequence[str | None]) -> Rows:
        """Finds the pools of texts from outside the corpus."""
        known = {pool_key(name): number for number, name in enumerate(self.names.to_pylist())}
        return np.array([known.get(pool_key(name), len(known)) if name else NOBODY for name in typed])
