"""A vector of 16 floats that stays in registers, for kernels whose inner loops are that short.

Numba's own vectoriser needs long loops, and keeps short arrays in memory. LLVM maps this type to
whatever vector instructions the machine has. Positions count elements of a C-ordered float32
array, and are not checked.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    """Numba's type for a vector of `LANES` floats."""

    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = _Lanes()
# Stands for a C-ordered float32 array of any number of dimensions.
_ARRAY = object()
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _operation(result: Any, *arguments: Any) -> Any:
    """Turn a function that builds LLVM code into one that kernels call with these types.

    If the arguments begin with `_ARRAY` and a position, the builder gets one address for the two.
    """
    takes_array = arguments[0] is _ARRAY

    def decorate(build: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            if takes_array:
                array = context.make_array(signature.args[0])(context, builder, values[0])
                address = builder.gep(array.data, [values[1]])
                values = [builder.bitcast(address, _VECTOR.as_pointer()), *values[2:]]
            return build(builder, *values)

        def typed(*given: Any) -> Any:
            if not takes_array:
                return result(*arguments), generate
            array = given[0]
            if array.dtype != types.float32 or array.layout != "C":
                return None  # Numba then reports a typing error
            return result(array, *arguments[1:]), generate

        # Numba reads the number of arguments from the function's signature.
        definition = [
            lambda context, a: typed(a),
            lambda context, a, b: typed(a, b),
            lambda context, a, b, c: typed(a, b, c),
        ][len(arguments) - 1]
        definition.__name__ = build.__name__
        return intrinsic(definition)

    return decorate


@_operation(_lanes, _ARRAY, types.intp)
def load(builder: Any, address: Any) -> Any:
    """`load(array, position)`: read the vector that starts at that position."""
    return builder.load(address, align=4)


@_operation(types.void, _ARRAY, types.intp, _lanes)
def store(builder: Any, address: Any, vector: Any) -> Any:
    """`store(array, position, vector)`: write the vector from that position on."""
    builder.store(vector, address, align=4)


@_operation(_lanes, types.float32)
def spread(builder: Any, value: Any) -> Any:
    """Return a vector with the same value in every lane."""
    first = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@_operation(_lanes, _lanes, _lanes)
def add(builder: Any, a: Any, b: Any) -> Any:
    """Return a + b in each lane."""
    return builder.fadd(a, b)


@_operation(_lanes, _lanes, _lanes)
def subtract(builder: Any, a: Any, b: Any) -> Any:
    """Return a - b in each lane."""
    return builder.fsub(a, b)


@_operation(_lanes, _lanes, _lanes, _lanes)
def add_product(builder: Any, total: Any, a: Any, b: Any) -> Any:
    """Return total + a * b in each lane, in one instruction if the processor has it."""
    return builder.fadd(total, builder.fmul(a, b, flags=["contract"]), flags=["contract"])


@_operation(_lanes, _lanes)
def square_root(builder: Any, vector: Any) -> Any:
    """Return the square root of each lane."""
    kind = ir.FunctionType(_VECTOR, [_VECTOR])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32")
    return builder.call(function, [vector])


@_operation(types.int64, _lanes, _lanes)
def below(builder: Any, a: Any, b: Any) -> Any:
    """Return an integer whose bit i is set if a < b in lane i."""
    bits = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(LANES))
    return builder.zext(bits, ir.IntType(64))


@_operation(types.int64, types.int64)
def lowest_bit(builder: Any, bits: Any) -> Any:
    """Return the position of the lowest bit that is set, of which there must be one."""
    return builder.cttz(bits, ir.IntType(1)(1))
