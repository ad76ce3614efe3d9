"""Lowers logic to LLVM IR, one function at a time.

Numba's own way would link every callee into each caller and make machine code of it, again at each level of the calls.
Here a call is only a declaration, and nothing is linked or optimised until the end.
"""

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from numba import types
from numba.core import codegen, compiler, errors
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from ecs_audio_backends.engine import dialect

from .primitives import BUILTINS

Logic = Callable[..., Any]


class DialectError(Exception):
    """A function that cannot be compiled."""


class _Collector(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A code library that only keeps what it is given."""

    def __init__(self) -> None:
        super().__init__(cpu_target.target_context.codegen(), "logic")
        self.modules: list[Any] = []
        self.helpers: list[Any] = []

    def add_ir_module(self, module: Any) -> None:
        self.modules.append(module)

    def add_linking_library(self, library: Any) -> None:
        self.helpers.append(library)


class Lowered(NamedTuple):
    """One function for one set of argument types."""

    signature: Any
    description: Any
    code: _Collector


_by_name: dict[str, Lowered] = {}


@functools.cache
def lower(function: Logic, kinds: tuple[Any, ...]) -> Lowered:
    body = dialect.TUNED.get(function, function)
    flags = compiler.Flags()
    flags.no_compile = True
    flags.no_cpython_wrapper = True
    flags.no_cfunc_wrapper = True
    flags.no_rewrites = True
    flags.error_model = "numpy"
    flags.nrt = False
    rebound = FunctionType(body.__code__, {**body.__globals__, **BUILTINS})
    code = _Collector()
    try:
        result = compiler.compile_extra(
            cpu_target.typing_context, cpu_target.target_context, rebound, kinds, None, flags, {}, code
        )
    except errors.NumbaError as error:
        # As another type, or each caller would try again and add its own page of text.
        raise DialectError(f"{body.__module__}.{body.__name__}{kinds}: {error}") from None
    if function in dialect.INLINING:
        attribute = "alwaysinline" if dialect.INLINING[function] else "noinline"
        for module in code.modules:
            if result.fndesc.mangled_name in module.globals:
                module.globals[result.fndesc.mangled_name].attributes.add(attribute)
    lowered = Lowered(result.signature, result.fndesc, code)
    _by_name[result.fndesc.mangled_name] = lowered
    return lowered


def call(builder: Any, callee: Lowered, arguments: Any) -> Any:
    """Logic never raises, so the status is dropped."""
    context = cpu_target.target_context
    signature = callee.signature
    declared = context.declare_function(builder.module, callee.description)
    return context.call_conv.call_function(builder, declared, signature.return_type, signature.args, arguments)[1]


def register(function: Logic) -> None:
    """Lets other logic call it."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, kinds: tuple[Any, ...], keywords: Any) -> Any:
            return None if keywords else lower(function, tuple(map(types.unliteral, kinds))).signature

    infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(
        lambda context, builder, signature, arguments: call(builder, lower(function, signature.args), arguments)
    )


@global_compiler_lock  # type: ignore[untyped-decorator]
def link(root: Any) -> Any:
    """A module of `root` and all that it calls, of which only `root`'s own names are visible."""
    linked = llvm.parse_assembly(str(root))
    visible = {value.name for value in (*linked.functions, *linked.global_variables) if not value.is_declaration}
    waiting = [root]
    seen = set()
    helpers = {}
    while waiting:
        for name in waiting.pop().globals:
            if name in _by_name and name not in seen:
                seen.add(name)
                code = _by_name[name].code
                helpers.update(dict.fromkeys(code.helpers))
                waiting += code.modules
                for module in code.modules:
                    linked.link_in(llvm.parse_assembly(str(module)))
    for helper in helpers:
        linked.link_in(helper._get_module_for_linking(), preserve=True)
    for value in (*linked.functions, *linked.global_variables):
        if not value.is_declaration and value.name not in visible:
            value.linkage = "internal"
    return linked
