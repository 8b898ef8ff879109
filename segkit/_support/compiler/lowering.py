"""Turns numba's IR into LLVM's. For the commonest operations it writes less than numba does, to the same effect."""

import operator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.lowering import Lower
from numba.np.arrayobj import fix_integer_index, load_item, store_item

from segkit._support.compiler.inference import RememberingTypes


class BriefLowering(Lower):
    def lower_block(self, block: Any) -> None:
        """Leaves out the notes for error messages. After an error, numba's own compiler runs and gives them."""
        self.pre_block(block)
        for statement in block.body:
            self.loc = statement.loc
            self.lower_inst(statement)
        self.post_block(block)

    def delvar(self, name: str) -> None:
        if self.context.data_model_manager[self.typeof(name)].contains_nrt_meminfo():
            super().delvar(name)

    def _is_one_item(self, array_variable: Any, index_variable: Any) -> bool:
        array, index = self.typeof(array_variable.name), self.typeof(index_variable.name)
        if type(array) is not types.Array or array.layout != "C" or self.context.enable_boundscheck:
            return False
        indices = index.types if isinstance(index, types.BaseTuple) else [index]
        return array.ndim == len(indices) > 0 and all(isinstance(each, types.Integer) for each in indices)

    def _field(self, array_variable: Any, name: str) -> Any:
        """numba would first copy the array's whole description to the stack."""
        layout = self.context.data_model_manager[self.typeof(array_variable.name)]
        return self.builder.extract_value(self.loadvar(array_variable.name), layout.get_field_position(name))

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
