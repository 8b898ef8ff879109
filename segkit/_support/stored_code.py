"""A kernel's machine code as the cache holds it, laid out so that loading does little but map it into memory.

numba would first import all that it can compile, and then parse the kernel's LLVM code, which only a kernel that
calls this one needs. Together these take half a second.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from segkit._support.tested_numba import is_tested_numba


class StoredCode(NamedTuple):
    parts: tuple[Any, ...]  # what numba rebuilds the kernel from
    bitcode: bytes | None = None  # the LLVM code, if `parts` has only a stand-in for it
    symbols: list[str] | None = None  # the C functions and variables that it uses, if they are known


def _stand_in(description: Any, module: Any) -> bytes:
    """LLVM code that defines only the entry points, which is all that numba looks for when it loads a kernel."""
    names = {description.llvm_cpython_wrapper_name, description.llvm_cfunc_wrapper_name}
    defined = (each.name for each in module.functions if each.name in names)
    return llvm.parse_assembly("".join(f'define void @"{name}"() {{ ret void }}' for name in defined)).as_bitcode()


def stored(compiled: Any, parts: tuple[Any, ...]) -> StoredCode:
    """`parts` is numba's own form of the compiled kernel. It is kept as it is unless it looks as expected."""
    if not is_tested_numba():
        return StoredCode(parts)
    with suppress(Exception):
        (name, kind, (machine_code, bitcode)), *middle, environments = parts
        module = compiled.library._final_module
        declared = (each.name for each in (*module.functions, *module.global_variables) if each.is_declaration)
        symbols = [symbol for symbol in declared if not symbol.startswith("llvm.")]
        # An environment holds a function's Python constants, and loading one imports the function's module.
        needed = tuple(each for each in environments if each.consts)
        library = name, kind, (machine_code, _stand_in(compiled.fndesc, module))
        return StoredCode((library, *middle, needed), bitcode, symbols)
    return StoredCode(parts)


@cache
def _add_allocator_symbols() -> None:
    for name, address in import_module("numba.core.runtime._nrt_python").c_helpers.items():
        llvm.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


def _are_known(symbols: list[str]) -> bool:
    with suppress(Exception):
        _add_allocator_symbols()
        return all(llvm.address_of_symbol(name) for name in symbols)
    return False


def loaded(code: StoredCode, context: Any, rebuild: Callable[[Any, Any], Any]) -> Any:
    """The compiled kernel. `context` is numba's target context, and `rebuild` its way to load `code.parts`."""
    if code.symbols is None or not _are_known(code.symbols):  # LLVM ends the process if one is missing
        context.refresh()
    compiled = rebuild(context, code.parts)
    if code.bitcode is not None:
        compiled.library._get_module_for_linking = cache(partial(llvm.parse_bitcode, code.bitcode))
    return compiled
