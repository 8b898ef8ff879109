"""Type inference that remembers its answers.

numba goes over a function until no type changes, and each time tries every known meaning of each `+` and `[]` anew.
"""

from typing import Any

from numba import types

_answers: dict[Any, Any] = {}


def _is_inlined(function: Any) -> bool:
    return isinstance(function, types.Dispatcher) and bool(function.dispatcher.targetoptions.get("forceinline"))


class RememberingTypes:
    """Stands in for numba's typing context."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def _ask(self, method: str, *question: Any) -> Any:
        key = method, *question
        if key not in _answers:
            _answers[key] = getattr(self._context, method)(*question)
        return _answers[key]

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords:
            return self._context.resolve_function_type(function, arguments, keywords)
        if _is_inlined(function):  # it would be compiled again for each constant, which inlining folds in anyway
            arguments = [
                types.unliteral(each) if isinstance(each, types.IntegerLiteral) else each for each in arguments
            ]
        key = function, *arguments
        if key not in _answers:
            _answers[key] = self._context.resolve_function_type(function, tuple(arguments), {})
        return _answers[key]

    def resolve_getattr(self, owner: Any, name: str) -> Any:
        return self._ask("resolve_getattr", owner, name)

    def resolve_setitem(self, array: Any, index: Any, value: Any) -> Any:
        return self._ask("resolve_setitem", array, index, value)
