"""The innermost loops, written in LLVM's vector instructions. They take arrays by their addresses.

LLVM does not keep a plain loop's sums in registers: even unrolled, it takes 1.2 to 1.4 times as long.
"""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic

# A row of a tile fills eight AVX2 registers. In 16 bits it fills four, so that more rows stay cached.
LANES_32, LANES_64 = 64, 32
# Bytes and halves must be widened before they are multiplied, and a wider tile of them hides the wait.
LANES_NARROW = 128
# The sums of so many rows by so many columns fill three quarters of the registers. They change no result.
BLOCK_ROWS, BLOCK_LANES = 6, 64 if binding.get_host_cpu_features().get("avx512f") else 16

_intrinsic: Any = intrinsic  # It supplies a function's first argument, which mypy cannot know.


def _spread(builder: ir.IRBuilder, value: ir.Value, vector: ir.VectorType) -> ir.Value:
    """The value in every lane."""
    first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


def _accumulator(overlap: bool) -> Any:
    """Builds `sum_row`'s loop in vector instructions, given four addresses.

    Its first argument is a sample of the tile's type, and its second of the values'.
    """

    @_intrinsic
    def accumulate(_: Any, sample: Any, given: Any, addresses: Any, start: Any, stop: Any) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
            number, i32, i64 = arguments[0].type, ir.IntType(32), ir.IntType(64)
            lanes, whole = LANES_64 if sample.bitwidth == 64 else LANES_32, isinstance(number, ir.IntType)
            vector = ir.VectorType(number, lanes)
            tile, columns, values, out = (
                builder.inttoptr(builder.extract_value(arguments[2], i), ir.PointerType(kind))
                for i, kind in enumerate((vector, i32, arguments[1].type, vector))
            )
            before, (test, body, after) = builder.block, (builder.append_basic_block() for _ in range(3))
            builder.branch(test)

            builder.position_at_end(test)
            k, total = builder.phi(i64), builder.phi(vector)
            k.add_incoming(arguments[3], before)
            total.add_incoming(vector(None), before)
            builder.cbranch(builder.icmp_signed("<", k, arguments[4]), body, after)

            builder.position_at_end(body)
            column = builder.zext(builder.load(builder.gep(columns, [k])), i64)
            weights = builder.load(builder.gep(tile, [column]), align=2)
            value = context.cast(builder, builder.load(builder.gep(values, [k])), given, sample)
            across = _spread(builder, value, vector)
            if overlap:
                less = builder.icmp_signed if whole else builder.fcmp_ordered
                term = builder.select(less("<", weights, across), weights, across)
            elif whole:  # the upper 16 bits of each product, which is one instruction
                wide = ir.VectorType(i32, lanes)
                product = builder.mul(builder.sext(weights, wide), builder.sext(across, wide))
                term = builder.trunc(builder.ashr(product, wide([i32(16)] * lanes)), vector)
            else:
                term = builder.fmul(weights, across, flags=["contract"])
            added = builder.add(total, term) if whole else builder.fadd(total, term, flags=["contract"])
            total.add_incoming(added, body)
            k.add_incoming(builder.add(k, i64(1)), body)
            builder.branch(test)

            builder.position_at_end(after)
            builder.store(total, out, align=2)

        return types.void(sample, given, addresses, types.int64, types.int64), generate

    return accumulate


sum_products, sum_minima = _accumulator(overlap=False), _accumulator(overlap=True)


def _band_walker(transposed: bool) -> Any:
    """Builds the loop over a sparse row's entries from `start` until a column reaches `limit`.

    The addresses are of a tile, the columns, the values and the row's own lanes. Those lanes gain
    value * tile[column] or, if `transposed`, tile[column] gains value * those lanes. The first two arguments
    are samples of the tile's type and of the values'. It gives the entry at which it ended.
    """

    @_intrinsic
    def walk(_: Any, sample: Any, given: Any, addresses: Any, start: Any, stop: Any, limit: Any) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
            (_, _, addresses, start, stop, limit), i64 = arguments, ir.IntType(64)
            lanes = LANES_32 if sample == types.float32 else LANES_NARROW
            vector, stored = (ir.VectorType(kind, lanes) for kind in (ir.FloatType(), arguments[0].type))
            tile, columns, values, own = (
                builder.inttoptr(builder.extract_value(addresses, i), ir.PointerType(kind))
                for i, kind in enumerate((stored, ir.IntType(32), arguments[1].type, vector))
            )
            before, first = builder.block, builder.load(own, align=4)
            in_row, in_band, body, after = (builder.append_basic_block() for _ in range(4))
            builder.branch(in_row)

            builder.position_at_end(in_row)
            k, total = builder.phi(i64), builder.phi(vector)
            k.add_incoming(start, before)
            total.add_incoming(first, before)
            builder.cbranch(builder.icmp_signed("<", k, stop), in_band, after)

            builder.position_at_end(in_band)
            column = builder.zext(builder.load(builder.gep(columns, [k])), i64)
            builder.cbranch(builder.icmp_signed("<", column, limit), body, after)

            builder.position_at_end(body)
            weights = builder.load(place := builder.gep(tile, [column]), align=1)
            weights = weights if stored == vector else builder.sitofp(weights, vector)
            value = context.cast(builder, builder.load(builder.gep(values, [k])), given, types.float32)
            factor, base = (total, weights) if transposed else (weights, total)
            term = builder.fmul(factor, _spread(builder, value, vector), flags=["contract"])
            added = builder.fadd(base, term, flags=["contract"])
            if transposed:
                builder.store(added, place, align=4)
            total.add_incoming(total if transposed else added, body)
            k.add_incoming(builder.add(k, i64(1)), body)
            builder.branch(in_row)

            builder.position_at_end(after)
            if not transposed:
                builder.store(total, own, align=4)
            return k

        return types.int64(sample, given, addresses, *[types.int64] * 3), generate

    return walk


gather_band, scatter_band = _band_walker(transposed=False), _band_walker(transposed=True)


@_intrinsic
def multiply_block(_: Any, addresses: Any, last: Any, depth: Any, width: Any) -> Any:
    """Multiplies rows 0 to `last`, given the addresses of the rows, a strip of a tile and the products."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        (addresses, last, depth, width), i64 = arguments, ir.IntType(64)
        vector = ir.VectorType(ir.FloatType(), BLOCK_LANES)
        rows, strip, out = (
            builder.inttoptr(builder.extract_value(addresses, i), ir.PointerType(kind))
            for i, kind in enumerate((ir.FloatType(), vector, vector))
        )
        # A short block works its last row again.
        numbers = [
            builder.select(builder.icmp_signed("<", i64(i), last), i64(i), last) for i in range(BLOCK_ROWS)
        ]
        starts = [builder.gep(rows, [builder.mul(number, depth)]) for number in numbers]
        before, (test, body, after) = builder.block, (builder.append_basic_block() for _ in range(3))
        builder.branch(test)

        builder.position_at_end(test)
        k, totals = builder.phi(i64), [builder.phi(vector) for _ in starts]
        k.add_incoming(i64(0), before)
        builder.cbranch(builder.icmp_signed("<", k, depth), body, after)

        builder.position_at_end(body)
        weights = builder.load(builder.gep(strip, [builder.mul(k, i64(LANES_32 // BLOCK_LANES))]), align=4)
        for start, total in zip(starts, totals, strict=True):
            across = _spread(builder, builder.load(builder.gep(start, [k])), vector)
            term = builder.fmul(weights, across, flags=["contract"])
            total.add_incoming(vector(None), before)
            total.add_incoming(builder.fadd(total, term, flags=["contract"]), body)
        k.add_incoming(builder.add(k, i64(1)), body)
        builder.branch(test)

        builder.position_at_end(after)
        for number, total in zip(numbers, totals, strict=True):
            builder.store(total, builder.gep(out, [builder.mul(number, width)]), align=4)

    return types.void(addresses, types.int64, types.int64, types.int64), generate


@_intrinsic
def at_most(_: Any, values: Any, bars: Any, row: Any) -> Any:
    """A bit for each of LANES_32 float32 values, set if it is at most its bar in that row of bars."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        pointer = ir.PointerType(ir.VectorType(ir.FloatType(), LANES_32))
        values, bars = (builder.inttoptr(address, pointer) for address in arguments[:2])
        sides = (builder.load(each, align=4) for each in (values, builder.gep(bars, [arguments[2]])))
        return builder.bitcast(builder.fcmp_ordered("<=", *sides), ir.IntType(LANES_32))

    return types.uint64(values, bars, types.int64), generate


@_intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """Gives the position of the lowest bit that is set."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.uint64), generate


@_intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Asks the processor to bring an address into its cache."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        pointer, i32 = ir.PointerType(ir.IntType(8)), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, i32, i32, i32])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        # To be read, kept in every level of the cache, and data.
        builder.call(function, [builder.inttoptr(arguments[0], pointer), i32(0), i32(3), i32(1)])

    return types.void(types.uint64), generate
