"""`min`, `max`, `int`, `np.empty` and `np.zeros` as a few instructions each.

numba writes them in Python, and compiles each as a whole function for every mix of argument types.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils, ir
from numba.core.ir_utils import get_definition, guard
from numba.core.typing.npydecl import parse_dtype, parse_shape
from numba.cpython.builtins import do_minmax
from numba.extending import intrinsic
from numba.np.arrayobj import _empty_nd_impl, _parse_shape


def _extreme(beats: Callable[[Any, Any], bool]) -> Any:
    @intrinsic
    def extreme(typing: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return do_minmax(context, builder, signature.args, values, beats)

        if isinstance(a, types.Number) and isinstance(b, types.Number):
            return typing.unify_types(a, b)(a, b), generate
        return None

    return extreme


@intrinsic
def _whole(typing: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.cast(builder, values[0], number, signature.return_type)

    if isinstance(number, types.Integer):
        return number(number), generate
    return (types.intp(number), generate) if isinstance(number, types.Float | types.Boolean) else None


def _new_array(*, zeroed: bool) -> Any:
    @intrinsic
    def new_array(typing: Any, shape: Any, dtype: Any) -> Any:
        result = types.Array(parse_dtype(dtype), parse_shape(shape), "C")

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            array = _empty_nd_impl(context, builder, result, _parse_shape(context, builder, shape, values[0]))
            if zeroed:
                cgutils.memset(builder, array.data, builder.mul(array.itemsize, array.nitems), 0)
            return array._getvalue()

        return result(shape, dtype), generate

    return new_array


# By function and number of arguments.
_REPLACEMENTS = {
    (min, 2): _extreme(operator.lt),
    (max, 2): _extreme(operator.gt),
    (int, 1): _whole,
    (np.empty, 2): _new_array(zeroed=False),
    (np.zeros, 2): _new_array(zeroed=True),
}


def _named_function(code: Any, definition: Any) -> Any:
    """What `name` or `np.name` stands for, if the definition is one of those."""
    if isinstance(definition, ir.Global):
        return definition.value
    if isinstance(definition, ir.Expr) and definition.op == "getattr":
        owner = guard(get_definition, code, definition.value)
        if isinstance(owner, ir.Global) and owner.value is np:
            return getattr(np, definition.attr, None)
    return None


def replace_builtins(code: Any) -> None:
    """Make the calls in a function's numba IR go to the versions above."""
    for block in code.blocks.values():
        body = []
        for statement in block.body:
            call = getattr(statement, "value", None)
            if isinstance(call, ir.Expr) and call.op == "call" and not call.kws and not call.vararg:
                function = _named_function(code, guard(get_definition, code, call.func))
                if callable(function) and (replacement := _REPLACEMENTS.get((function, len(call.args)))):
                    call.func = block.scope.redefine("$builtin", call.loc)
                    definition = ir.Global(function.__name__, replacement, call.loc)
                    code._definitions[call.func.name] = [definition]
                    body.append(ir.Assign(definition, call.func, call.loc))
            body.append(statement)
        block.body = body
