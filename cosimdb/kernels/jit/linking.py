"""Spare LLVM the work that a kernel does not need, when it is compiled and when it is loaded."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.runtime import _nrt_python  # type: ignore[attr-defined]

_WRAPPER = "_ZN7cpython"
"""How the name of a function starts through which Python calls compiled code."""


class _Library(JITCodeLibrary):
    _bitcode: bytes | None = None
    _inner = False

    def _optimize_functions(self, module: Any) -> None:
        """numba sets up its passes afresh for each function, even one that is only declared."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not (function.is_declaration or function.name.startswith((_WRAPPER, "cfunc."))):
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        """What Python cannot call is optimised and emitted as part of its callers only."""
        self._inner = not any(it.name.startswith(_WRAPPER) for it in self._final_module.functions)
        if not self._inner:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if not self._inner:
            return super()._finalize_final_module()
        self._finalize_dynamic_globals()
        self._finalized = True
        return None

    @classmethod
    def _unserialize(cls, codegen: Any, state: Any) -> "_Library":
        """The machine code is enough, until another kernel that calls this one is compiled."""
        name, _, (machine_code, bitcode) = state
        library = cls(codegen, name)
        library._bitcode = bitcode
        library.enable_object_caching()
        library._set_compiled_object(machine_code)
        library._finalize_final_module()
        return library

    def _get_module_for_linking(self) -> Any:
        if self._bitcode:
            self._shared_module, self._bitcode = binding.parse_bitcode(self._bitcode), None
        return super()._get_module_for_linking()

    def get_pointer_to_function(self, name: str) -> int:
        if self._bitcode:
            return self._codegen._engine.get_function_address(name)
        return super().get_pointer_to_function(name)


@cache
def name_runtime() -> None:
    """Machine code calls numba's runtime by these names. It holds the rest of the runtime itself,
    which numba would first compile again."""
    for name, address in _nrt_python.c_helpers.items():
        binding.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


@contextmanager
def lean(context: Any) -> Iterator[None]:
    """For one who holds numba's compiler lock, so other users of numba are not affected."""
    codegen = context.codegen()
    usual = codegen._library_class, codegen.set_env

    def set_env(name: str, environment: Any) -> None:
        if codegen._engine.get_global_value_address(name):  # an inner function has none
            usual[1](name, environment)

    codegen._library_class, codegen.set_env = _Library, set_env
    try:
        yield
    finally:
        codegen._library_class, codegen.set_env = usual
