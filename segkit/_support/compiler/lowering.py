"""Turns numba's IR into LLVM's. For the commonest operations it writes less than numba does, to the same effect."""

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba import types
from numba.core import cgutils, ir
from numba.core.ir_utils import get_definition, guard
from numba.core.lowering import Lower
from numba.np.arrayobj import fix_integer_index, load_item, store_item

from segkit._support.compiler import ranges
from segkit._support.compiler.calls import passing_whole
from segkit._support.compiler.inference import RememberingTypes
from segkit._support.compiler.variables import set_once


class BriefLowering(Lower):
    context: Any

    def _find_singly_assigned_variable(self) -> None:
        super()._find_singly_assigned_variable()
        constant = set_once(self.func_ir.blocks)
        # The caller holds on to the arguments, so references to them need no counting.
        self._borrowed = {
            each.target.name
            for each in self.blocks[self.firstblk].find_insts(ir.Assign)
            if isinstance(each.value, ir.Arg)
            and each.target.name in constant
            and self.typeof(each.target.name) == self.fndesc.argtypes[each.value.index]
        }
        self._singly_assigned_vars |= self._borrowed | {name for name in constant if not self._is_counted(name)}

    def _is_counted(self, name: str) -> bool:
        return self.context.enable_nrt and self.context.data_model_manager[self.typeof(name)].contains_nrt_meminfo()

    @contextmanager
    def _own_convention(self) -> Iterator[None]:
        usual = self.context
        self.context = passing_whole(usual) if self.fndesc.inline else usual
        yield
        self.context = usual

    def setup_function(self, fndesc: Any) -> None:
        with self._own_convention():
            super().setup_function(fndesc)

    def extract_function_arguments(self) -> Any:
        with self._own_convention():
            return super().extract_function_arguments()

    def lower_block(self, block: Any) -> None:
        """Leaves out the notes for error messages. After an error, numba's own compiler runs and gives them."""
        self.pre_block(block)
        for statement in block.body:
            self.loc = statement.loc
            self.lower_inst(statement)
        self.post_block(block)

    def delvar(self, name: str) -> None:
        if self._is_counted(name) and name not in self._borrowed:
            super().delvar(name)

    def lower_assign(self, ty: Any, inst: Any) -> Any:
        if inst.target.name in self._borrowed:
            return self.fnargs[inst.value.index]
        return super().lower_assign(ty, inst)

    def lower_expr(self, resty: Any, expr: Any) -> Any:
        builder = self.builder
        if expr.op in ("pair_first", "pair_second") and isinstance(resty, types.Number | types.Boolean):
            return builder.extract_value(self.loadvar(expr.value.name), int(expr.op == "pair_second"))
        if expr.op == "getattr" and expr.attr == "shape" and type(self.typeof(expr.value.name)) is types.Array:
            return self._field(expr.value, "shape")
        if expr.op == "getiter" and self._has_unit_step(expr.value):
            ends = self._field(expr.value, "start"), self._field(expr.value, "stop")
            return ranges.start_iterator(builder, self.context.get_value_type(resty), *ends)
        if expr.op == "iternext" and self.typeof(expr.value.name) == types.range_iter64_type:
            return ranges.next_item(builder, self.context.get_value_type(resty), self.loadvar(expr.value.name))
        return super().lower_expr(resty, expr)

    def _has_unit_step(self, variable: Any) -> bool:
        call = guard(get_definition, self.func_ir, variable)
        if self.typeof(variable.name) != types.range_state64_type or getattr(call, "op", None) != "call":
            return False
        return getattr(self.typeof(call.func.name), "typing_key", None) is range and len(call.args) in (1, 2)

    def _is_one_item(self, array_variable: Any, index_variable: Any) -> bool:
        array, index = self.typeof(array_variable.name), self.typeof(index_variable.name)
        if type(array) is not types.Array or array.layout != "C" or self.context.enable_boundscheck:
            return False
        indices = index.types if isinstance(index, types.BaseTuple) else [index]
        return array.ndim == len(indices) > 0 and all(isinstance(each, types.Integer) for each in indices)

    def _field(self, variable: Any, name: str) -> Any:
        """numba would first copy the whole structure to the stack."""
        layout = self.context.data_model_manager[self.typeof(variable.name)]
        return self.builder.extract_value(self.loadvar(variable.name), layout.get_field_position(name))

    def _item_address(self, array_variable: Any, index_variable: Any) -> Any:
        context, builder = self.context, self.builder
        index, kind = self.loadvar(index_variable.name), self.typeof(index_variable.name)
        is_tuple = isinstance(kind, types.BaseTuple)
        kinds, indices = (
            (kind.types, cgutils.unpack_tuple(builder, index, len(kind))) if is_tuple else ([kind], [index])
        )
        shape = cgutils.unpack_tuple(builder, self._field(array_variable, "shape"))
        places = [fix_integer_index(context, builder, *axis) for axis in zip(kinds, indices, shape, strict=True)]
        return cgutils.get_item_pointer2(
            context, builder, self._field(array_variable, "data"), shape, None, "C", places
        )

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if not self._is_one_item(value, index):
            return super().lower_getitem(resty, expr, value, index, signature)
        array = self.typeof(value.name)
        item = load_item(self.context, self.builder, array, self._item_address(value, index))
        return self.context.cast(self.builder, item, array.dtype, resty)

    def lower_setitem(self, target_var: Any, index_var: Any, value_var: Any, signature: Any) -> Any:
        if not self._is_one_item(target_var, index_var):
            return super().lower_setitem(target_var, index_var, value_var, signature)
        array, given = self.typeof(target_var.name), signature.args[2]
        item = self.context.cast(self.builder, self._cast_var(value_var, given), given, array.dtype)
        return store_item(self.context, self.builder, array, item, self._item_address(target_var, index_var))

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        """numba first looks three times for a version with constant operands, which among numbers only powers have."""
        signature = self.fndesc.calltypes[expr]
        if op in (operator.pow, operator.ipow, operator.contains, operator.is_, operator.is_not):
            return super().lower_binop(resty, expr, op)
        typing = RememberingTypes(self.context.typing_context)
        function = typing.resolve_value_type(op)
        operation = self.context.get_function(function, typing.resolve_function_type(function, signature.args, {}))
        operands = [self._cast_var(*each) for each in zip((expr.lhs, expr.rhs), signature.args, strict=True)]
        return self.context.cast(self.builder, operation(self.builder, operands), signature.return_type, resty)
