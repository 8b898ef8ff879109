"""The LLVM stage. numba optimises every helper and makes machine code of it, then does both again in each caller.

Here a helper stays as it was written, and the work is done once, on the kernel that it ends up in.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary

# The module that unpacks Python's arguments. It runs once a call and is often longer than the kernel, so it is not
# optimised.
_WRAPPER = "wrapper"


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """The passes over the whole module do all that these would."""
        module.data_layout = self._codegen._data_layout


class HelperLibrary(_Library):
    """The code of a function that only kernels call."""

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """numba's compiler links only what a function calls directly, so this must bring its own helpers along."""
        if self._shared_module is None:
            for library in dict.fromkeys(self._linking_libraries):
                self._final_module.link_in(library._get_module_for_linking(), preserve=True)
        return super()._get_module_for_linking()


class KernelLibrary(_Library):
    """The code of a function that Python calls."""

    def add_ir_module(self, ir_module: Any) -> None:
        if ir_module.name == _WRAPPER:
            for function in (each for each in ir_module.functions if not each.is_declaration):
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(ir_module)


class CountingLibrary(KernelLibrary):
    """A kernel that counts references to arrays. Only an early round of passes gets the counting out of its loops."""

    def _optimize_functions(self, module: Any) -> None:
        if module.name == _WRAPPER:
            super()._optimize_functions(module)
        else:
            JITCodeLibrary._optimize_functions(self, module)
