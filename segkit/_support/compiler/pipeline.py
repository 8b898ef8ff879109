"""The steps from a function's bytecode to its machine code."""

from collections.abc import Callable
from typing import Any

from numba import _dynfunc, types
from numba.core import analysis, bytecode, funcdesc, typed_passes, untyped_passes
from numba.core.compiler import _LowerResult
from numba.core.postproc import PostProcessor
from numba.core.targetconfig import ConfigStack

from segkit._support.compiler.builtins import replace_builtins
from segkit._support.compiler.inference import RememberingTypes
from segkit._support.compiler.library import CountingLibrary, HelperLibrary, KernelLibrary
from segkit._support.compiler.lowering import BriefLowering


def _run(state: Any, *passes: Any) -> None:
    for each in passes:
        each().run_pass(state)


def _read(state: Any, function: Callable[..., Any]) -> None:
    state.func_id, state.lifted = bytecode.FunctionIdentity.from_function(function), ()
    _run(state, untyped_passes.ExtractByteCode, untyped_passes.TranslateByteCode, untyped_passes.FixupArgs)
    _run(state, untyped_passes.IRProcessing, untyped_passes.RewriteSemanticConstants)
    analysis.dead_branch_prune(state.func_ir, state.args)
    _run(state, untyped_passes.GenericRewrites)
    replace_builtins(state.func_ir)
    _run(state, untyped_passes.ReconstructSSA)


def _has_array_arithmetic(state: Any) -> bool:
    results = (each.return_type for step, each in state.calltypes.items() if getattr(step, "op", "") == "binop")
    return any(isinstance(result, types.Array) for result in results)


def _infer_types(state: Any) -> None:
    context = state.typingctx
    state.typingctx = RememberingTypes(context)
    _run(state, typed_passes.NopythonTypeInference)
    state.typingctx = context
    _run(state, typed_passes.PreLowerStripPhis)
    if _has_array_arithmetic(state):
        _run(state, typed_passes.NopythonRewrites)  # fuses it into one loop
    if state.flags.nrt:
        PostProcessor(state.func_ir).run(emit_dels=True)  # marks where each array is let go of


def _lower(state: Any) -> None:
    context, flags = state.targetctx, state.flags
    is_helper = flags.no_cpython_wrapper and flags.no_cfunc_wrapper
    kind = HelperLibrary if is_helper else CountingLibrary if flags.nrt else KernelLibrary
    library = kind(context.codegen(), state.func_id.func_qualname)
    library.enable_object_caching()
    description = funcdesc.PythonFunctionDescriptor.from_specialized_function(
        state.func_ir, state.typemap, state.return_type, state.calltypes, mangler=context.mangler,
        inline=flags.forceinline, noalias=flags.noalias, abi_tags=[flags.get_mangle_string()],
    )  # fmt: skip
    with context.push_code_library(library):
        lowering = BriefLowering(context, library, description, state.func_ir, metadata=state.metadata)
        lowering.lower()
        if not flags.no_cpython_wrapper:
            lowering.create_cpython_wrapper(flags.release_gil)
        if not flags.no_cfunc_wrapper:
            lowering.create_cfunc_wrapper()
    if flags.no_cpython_wrapper:  # numba files code under its entry point, so it gets an empty one, as in numba
        entry_point = _dynfunc.make_function(description.lookup_module(), "helper", "", 0, lowering.env, (library,))
    else:
        entry_point = context.get_executable(library, description, lowering.env)
    context.insert_user_function(entry_point, description, [library])
    state.library = library
    state.cr = _LowerResult(description, lowering.call_helper, cfunc=entry_point, env=lowering.env)


def compile_quickly(state: Any, function: Callable[..., Any]) -> Any:
    """What numba's `Compiler.compile_extra` returns, given that compiler's fresh `state`."""
    with ConfigStack().enter(state.flags.copy()):
        _read(state, function)
        _infer_types(state)
        _lower(state)
        _run(state, typed_passes.NoPythonBackend)
    return state.cr
