"""Matrix products in float32. Unlike BLAS's, each sum runs in one order, whatever other rows come with it."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from stylo_spark.kernels.compiled import F32, F64, I32, I64, Sparse, U, compiled
from stylo_spark.kernels.search import LANES_32, spread, sum_entries, sum_of_pair, sum_row

# The sums of so many rows by so many columns fill twelve of AVX2's sixteen registers.
BLOCK_ROWS, BLOCK_LANES = 3, LANES_32 // 2


@compiled
def multiply(rows: Sparse, tiles: F32, out: F32) -> None:
    """Multiplies sparse rows by a matrix that is cut into tiles of LANES_32 columns.

    Reference:
        out[:] = rows @ np.hstack(tiles)
    """
    for t in range(len(tiles)):
        for row in range(len(out)):
            sum_row(tiles[t], rows, row, False, out[row, t * LANES_32 :])


@intrinsic
def _block(_: Any, rows: Any, tile: Any, outs: Any, depth: Any) -> Any:
    """From the addresses of BLOCK_ROWS rows, of half a tile's columns, and of each row's products."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        i64, vector = ir.IntType(64), ir.VectorType(ir.FloatType(), BLOCK_LANES)
        rows, outs = (
            [
                builder.inttoptr(builder.extract_value(each, i), ir.PointerType(kind))
                for i in range(BLOCK_ROWS)
            ]
            for each, kind in ((arguments[0], ir.FloatType()), (arguments[2], vector))
        )
        tile = builder.inttoptr(arguments[1], ir.PointerType(vector))
        before, (test, body, after) = builder.block, (builder.append_basic_block() for _ in range(3))
        builder.branch(test)

        builder.position_at_end(test)
        k, totals = builder.phi(i64), [builder.phi(vector) for _ in rows]
        k.add_incoming(i64(0), before)
        builder.cbranch(builder.icmp_signed("<", k, arguments[3]), body, after)

        builder.position_at_end(body)
        weights = builder.load(builder.gep(tile, [builder.mul(k, i64(LANES_32 // BLOCK_LANES))]), align=4)
        for row, total in zip(rows, totals, strict=True):
            term = builder.fmul(
                weights, spread(builder, builder.load(builder.gep(row, [k])), vector), flags=["contract"]
            )
            total.add_incoming(vector(None), before)
            total.add_incoming(builder.fadd(total, term, flags=["contract"]), body)
        k.add_incoming(builder.add(k, i64(1)), body)
        builder.branch(test)

        builder.position_at_end(after)
        for out, total in zip(outs, totals, strict=True):
            builder.store(total, out, align=4)

    return types.void(rows, tile, outs, types.int64), generate


_multiply_block: Any = _block  # numba supplies the first argument


@compiled
def multiply_dense(rows: F32, tiles: F32, out: F32) -> None:
    """As `multiply`, for dense rows.

    Reference:
        out[:] = rows @ np.hstack(tiles)
    """
    last = len(rows) - 1
    for t in range(len(tiles)):
        for i in range(0, len(rows), BLOCK_ROWS):
            j, k = min(i + 1, last), min(i + 2, last)
            for lane in range(0, LANES_32, BLOCK_LANES):
                at = t * LANES_32 + lane
                _multiply_block(
                    (rows[i].ctypes.data, rows[j].ctypes.data, rows[k].ctypes.data),
                    tiles[t, 0, lane:].ctypes.data,
                    (out[i, at:].ctypes.data, out[j, at:].ctypes.data, out[k, at:].ctypes.data),
                    rows.shape[1],
                )


@compiled
def quadratic_forms(rows: Sparse, tiles: F32, room: tuple[I32, F32], out: F64) -> None:
    """Adds xᵀ P x for each row x, whose columns must be in order, from half of the symmetric matrix P.

    `room` is a copy of the rows' starts, and (2, LANES_32) to work in.

    Reference:
        out += (rows @ np.hstack(tiles)[:, : rows.shape[1]] * rows).sum(axis=1)
    """
    (starts, columns, values), (reached, sums) = rows, room
    within, beyond = sums[0], sums[1]
    for t in range(len(tiles)):
        for row in range(len(out)):
            first = after = reached[row]
            while after < starts[row + 1] and columns[after] < (t + 1) * LANES_32:
                after += 1
            if after > first:
                sum_entries(tiles[t], rows, first, after, False, within)
                sum_entries(tiles[t], rows, after, starts[row + 1], False, beyond)
                for k in range(U(first), U(after)):
                    lane = np.uint32(columns[k] % LANES_32)
                    out[row] += values[k] * (within[lane] + 2.0 * beyond[lane])
                reached[row] = after


@compiled
def add_scaled(rows: Sparse, by_column: F64, out: F32) -> None:
    """Adds sparse rows to dense ones.

    Reference:
        out += rows * by_column
    """
    starts, columns, values = rows
    for row in range(len(out)):
        for k in range(U(starts[row]), U(starts[row + 1])):
            out[row, np.uint32(columns[k])] += values[k] * by_column[np.uint32(columns[k])]


@compiled
def given_products(dense: F32, matrix: Sparse, rows: I64, partners: I64, out: F64) -> None:
    """The products of some dense rows with some sparse ones, in float64.

    Reference:
        out[:] = (dense[rows] * matrix[partners]).sum(axis=1)
    """
    for i in range(len(out)):
        out[i] = sum_of_pair(dense[rows[i]], matrix, partners[i], False)
