"""Passes each argument of an inlined helper as one value.

numba takes an array apart into seven or more, and the helper puts it together again. With a tuple of arrays, that
is most of a short helper's code.
"""

from typing import Any

from numba.core.imputils import user_function


class _WholeArguments:
    """Stands in for numba's `ArgPacker`."""

    def __init__(self, context: Any, kinds: Any) -> None:
        self.argument_types = [context.get_value_type(kind) for kind in kinds]

    def as_arguments(self, builder: Any, values: Any) -> Any:
        return list(values)

    from_arguments = as_arguments

    def assign_names(self, arguments: Any, names: Any) -> None:
        pass


def passing_whole(context: Any) -> Any:
    """A target context in which functions are declared and called so."""
    return context.subtarget(get_arg_packer=lambda kinds: _WholeArguments(context, kinds))


def register_inlined(context: Any, entry_point: Any, description: Any, library: Any) -> None:
    """Tell numba how to call the helper, in place of `context.insert_user_function`."""
    usual = user_function(description, [library])

    def call(caller: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return usual(passing_whole(caller), builder, signature, arguments)

    vars(call).update(vars(usual))
    context._defns[entry_point].append(call, description.argtypes)
