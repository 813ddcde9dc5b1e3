"""Reading the statements of one file: what each binds, and which guards it is under."""

import ast
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from harness._base.syntax import is_none, last_word
from harness._code.expressions import ARRAY_LIBRARIES, OTHER_OBJECT, ExpressionReader
from harness._code.gradients import mode_set_by
from harness._code.names import USUAL_IMPORTS, is_class, is_torch
from harness._code.scope import (
    NOT_REPLACED,
    UNKNOWN,
    Binding,
    Bindings,
    Guard,
    Imported,
    Instance,
    Scope,
    Subclass,
    Test,
    Try,
    Value,
    Written,
    look_up,
)
from harness._code.skips import EXITS, called_word, ends_the_run, tests_to_run
from harness._code.uses import Definition, Handlers, Listener

# Takes an import's dotted name and its number of leading dots. Returns the team's module, if any.
FindModule = Callable[[str, int], Scope | None]
_LEAVES = (ast.Return, ast.Raise, ast.Continue, ast.Break)
# Larger values, such as tables, are never a flag or an argument worth reading.
_WORTH_KEEPING = (
    *(ast.Constant, ast.Tuple, ast.List, ast.UnaryOp, ast.Compare, ast.BoolOp),
    *(ast.Call, ast.Subscript, ast.Attribute, ast.ListComp, ast.Dict),
)
_UNKNOWN_VALUE = ast.expr()
_A_FUNCTION = ast.parse("lambda: None", mode="eval").body
_SWALLOW = {"suppress", "raises", "assertRaises", "assertRaisesRegex"}
_PLAIN_TYPES = {"str", "int", "float", "bool", "dict", "list", "Path"}
_FINDS_NAMES = {
    "ImportError",
    "ModuleNotFoundError",
    "AttributeError",
    "Exception",
    "BaseException",
}


class FileReader(ExpressionReader):
    def __init__(self, file: str, listener: Listener, find_module: FindModule) -> None:
        super().__init__(file, listener)
        self.strings_of: dict[int, list[tuple[int, str]]] = {}  # By cell.
        self._find_module = find_module
        self._guard_of_scope: Guard | None = None
        self._imported: set[str] = set()
        self._replaced: set[str] = set()  # The module's variables that a function assigns.
        self._reads_annotations = True
        self._functions: deque[tuple[Any, ...]] = deque()

    def read_top_level(self, tree: ast.Module, cell: int) -> None:
        self.cell, self.scope, self.guard, self._guard_of_scope = cell, self.module, None, None
        self.strings = self.strings_of[cell] = []
        # A module in a cycle of imports may look for these before they have been read.
        for statement in tree.body:
            if type(statement) is ast.ImportFrom:
                for name, held in _torch_imports_of(statement):
                    self.module.variables.setdefault(name, held)
        self._block(tree.body)

    def read_functions(self) -> None:
        """Read the functions, which were put off until the names around them were bound."""
        while self._functions:
            node, self.cell, self.scope, self.guard, self.bases, self.attributes = (
                self._functions.popleft()
            )
            self._guard_of_scope, self.strings = self.guard, self.strings_of[self.cell]
            self.function = node.name
            # autograd turns gradients off in a Function's forward.
            bases = (getattr(each.value, "of", "") for each in self.bases)
            is_on = node.name != "forward" or not any(b.endswith(".Function") for b in bases)
            self.has_gradients = mode_set_by(node.decorator_list, is_on)
            self._block(node.body)

    def _block(self, statements: Sequence[ast.stmt]) -> None:
        outer, of_scope = self.guard, self._guard_of_scope
        for statement in statements:
            if method := _METHODS.get(type(statement)):
                method(self, statement)
            else:
                self._children(statement, "passed")
        self.guard, self._guard_of_scope = outer, of_scope

    def _block_under(self, condition: Test | Try | None, statements: Sequence[ast.stmt]) -> None:
        outer = self.guard
        self.guard = Guard(condition, outer)
        self._block(statements)
        self.guard = outer

    def _bind(self, name: str, held: Bindings, scope: Scope | None = None) -> None:
        """Bind a variable. Inside a branch, the earlier values stay possible too."""
        is_certain = self.guard is self._guard_of_scope and scope is None
        if not is_certain:
            held = tuple(Binding(value, guard or self.guard) for value, guard in held)
            if scope is None:
                self._overwrite_in_branch(name)
        if name in self._replaced and (scope or self.scope) is self.module:
            held = _only_if(NOT_REPLACED, held)
        (scope or self.scope).bind(name, held, replace=is_certain)

    def _overwrite_in_branch(self, name: str) -> None:
        """Note that a variable keeps a name of torch's only where this branch is not taken."""
        before = self.scope.variables.get(name, ())
        if not any(map(_is_name_in_torch, before)):
            return
        guard, tests = self.guard, list[ast.expr]()
        while guard and guard is not self._guard_of_scope:
            if not isinstance(test := guard.condition, Test):
                return
            tests.append(test.node if test.outcome else ast.UnaryOp(ast.Not(), test.node))
            guard = guard.outer
        skipped = Test(ast.BoolOp(ast.And(), tests), self.scope, False)
        self.scope.variables[name] = _only_if(skipped, before)

    def _expression(self, node: ast.Expr) -> None:
        if type(node.value) is not ast.Constant:  # A docstring.
            self.read(node.value)

    def _import(self, node: ast.Import) -> None:
        for alias in node.names:
            whole, top = self._module(alias.name, 0), alias.name.partition(".")[0]
            self.report((Binding(whole),), "imported", alias)
            bound = whole if alias.asname or top == alias.name else self._module(top, 0)
            if isinstance(whole, Scope) and not alias.asname:
                bound = self._with_submodules(alias.name)
            self._bind_import(alias.asname or top, (Binding(bound),))

    def _with_submodules(self, name: str) -> Scope:
        """Return the team's package `a`, with the attributes that `import a.b.c` gives it."""
        top, *words = name.split(".")
        package = parent = self._find_module(top, 0) or Scope()
        for count, word in enumerate(words, 1):
            child = self._find_module(".".join([top, *words[:count]]), 0) or Scope()
            known = parent.variables.setdefault(word, (Binding(child),))[-1].value
            parent = known if isinstance(known, Scope) else child
        return package

    def _import_from(self, node: ast.ImportFrom) -> None:
        package = node.module or ""
        module = self._module(package, node.level)
        if package == "__future__" and any(alias.name == "annotations" for alias in node.names):
            self._reads_annotations = False
        for alias in node.names:
            if alias.name == "*":
                self._import_everything(module, alias)
                continue
            if isinstance(module, Imported):
                held: Bindings = (Binding(Imported(f"{package}.{alias.name}")),)
                self.report(held, "imported", alias)
            else:
                held = (module.variables.get(alias.name) if module else None) or (
                    Binding(self._find_module(f"{package}.{alias.name}".strip("."), node.level)),
                )
            self._bind_import(alias.asname or alias.name, held)

    def _import_everything(self, module: Imported | Scope | None, alias: ast.alias) -> None:
        if isinstance(module, Scope):
            self.scope.variables.update({k: v for k, v in module.variables.items() if k[0] != "_"})
            self.module.starred = tuple(dict.fromkeys((*self.module.starred, *module.starred)))
        elif module and (is_torch(module.name) or not self.uses_other_arrays_only):
            self.report((Binding(module),), "imported", alias)
            self.module.starred += (module,)

    def _module(self, name: str, level: int) -> Imported | Scope | None:
        if level:
            return self._find_module(name, level)
        self._imported.add(name.partition(".")[0])
        self.uses_other_arrays_only = "torch" not in self._imported and bool(
            self._imported & ARRAY_LIBRARIES
        )
        return (not is_torch(name) and self._find_module(name, 0)) or Imported(name)

    def _bind_import(self, name: str, held: Bindings) -> None:
        # `import torch`, and imports for type checkers, bind their name whatever guards them.
        test = self.guard.condition if self.guard else None
        word = last_word(test.node) if isinstance(test, Test) else ""
        if word == "TYPE_CHECKING" or held[0].value == Imported("torch"):
            self.scope.bind(name, held)
        else:
            self._bind(name, held)

    def _assign(self, node: ast.Assign | ast.AnnAssign) -> None:
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        if type(node) is ast.AnnAssign and not self.function:  # A function never evaluates one.
            self._annotation(node.annotation)
        if node.value is None:
            return
        if type(targets[0]) is ast.Tuple and type(node.value) is ast.Tuple and _pair_up(node):
            values = [self._value_for(each, True) for each in node.value.elts]
            for target, held in zip(targets[0].elts, values, strict=True):
                self._assign_to(target, held)
            return
        self.give(last_word(targets[0]), node.value, is_variable=True)
        held = self._value_for(node.value, type(targets[0]) is ast.Name)
        for target in targets:
            self._assign_to(target, held, node.value)
        if last_word(targets[0]) == "pytestmark":
            self._skip_by(getattr(node.value, "elts", [node.value]))
            self._guard_of_scope = self.guard

    def _skip_by(self, marks: Sequence[ast.expr]) -> None:
        for test in tests_to_run(marks, self.scope):
            self.guard = Guard(test, self.guard)

    def _value_for(self, node: ast.expr, is_variable: bool) -> Bindings:
        """Read the right side of an assignment, and return what its target then holds."""
        # `alias = function` does not hand the function on: the alias is followed to its own uses.
        is_alias = is_variable and isinstance(node, ast.Name | ast.Attribute | ast.IfExp)
        held = self.read(node, "named" if is_alias and not self.scope.is_class else "passed")
        value = held[-1].value
        is_plain = value is None or (type(value) is Instance and not is_torch(value.of))
        if is_variable and len(held) == 1 and is_plain and isinstance(node, _WORTH_KEEPING):
            return (Binding(Written(node, self.scope, is_other_object=bool(value))),)
        return held

    def _assign_to(self, target: Any, held: Bindings, whole: ast.expr | None = None) -> None:
        if type(target) is ast.Name:
            self._bind(target.id, held)
        elif isinstance(target, ast.Tuple | ast.List):
            words = list(map(last_word, target.elts))
            for index, each in enumerate(target.elts):  # As in `major, minor = ...`.
                if "torch" in words and words[index] in USUAL_IMPORTS:
                    self._assign_to(each, (Binding(Imported(USUAL_IMPORTS[words[index]])),))
                    continue
                item = whole and ast.Subscript(whole, ast.Constant(index), ast.Load())
                self._assign_to(each, (Binding(Written(item, self.scope)),) if item else UNKNOWN)
        elif type(target) is ast.Starred:
            self._assign_to(target.value, UNKNOWN)
        else:
            self.read(target, "assigned" if type(target) is ast.Attribute else "named")
            if type(target) is ast.Subscript:
                self.forget_keys(target.value)
            if type(target) is ast.Attribute and getattr(target.value, "id", None) == "self":
                self._bind(target.attr, held, self.attributes)

    def _add_to(self, node: ast.AugAssign) -> None:
        self.read(node.value)
        if isinstance(self.read(node.target, "named")[-1].value, Written):
            self._assign_to(node.target, UNKNOWN)

    def _if(self, node: ast.If) -> None:
        self.read(node.test, "named")
        self._block_under(Test(node.test, self.scope, True), node.body)
        otherwise = Test(node.test, self.scope, False)
        if node.orelse:
            self._block_under(otherwise, node.orelse)
        # The rest of the block then acts as the `else`.
        if isinstance(node.body[-1], _LEAVES) or ends_the_run(node.body[-1]):
            is_outermost = self.guard is self._guard_of_scope
            self.guard = Guard(otherwise, self.guard)
            self._guard_of_scope = self.guard if is_outermost else self._guard_of_scope

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        if isinstance(node, ast.While):
            self.read(node.test, "named")
        else:
            self.read(node.iter)
            self._assign_to(node.target, UNKNOWN)
        self._block_under(None, [*node.body, *node.orelse])

    def _match(self, node: ast.Match) -> None:
        self.read(node.subject, "named")
        for case in node.cases:
            self._children(case.pattern, "mentioned")
            if case.guard:
                self.read(case.guard, "named")
            self._block_under(None, case.body)

    def _with(self, node: ast.With | ast.AsyncWith) -> None:
        outer, had_gradients = self.handlers, self.has_gradients
        self.has_gradients = mode_set_by((item.context_expr for item in node.items), had_gradients)
        for item in node.items:
            manager = item.context_expr
            held = self.read(manager)
            if item.optional_vars:
                self._assign_to(item.optional_vars, held)
            if isinstance(manager, ast.Call) and last_word(manager.func) in _SWALLOW:
                errors = frozenset(map(last_word, manager.args))
                self.handlers = Handlers(*(each | errors for each in self.handlers))
        self._block(node.body)
        self.handlers, self.has_gradients = outer, had_gradients

    def _try(self, node: ast.Try | ast.TryStar) -> None:
        outer, tried = self.handlers, self.tried
        named, swallowed = map(set, outer)
        for handler in node.handlers:
            named |= (errors := _errors_of(handler))
            swallowed |= set() if _gives_up(handler) else errors
        fallbacks = [handler for handler in node.handlers if _errors_of(handler) & _FINDS_NAMES]
        names, has_only_torch = list[str](), all(map(_only_finds_torch_names, node.body))
        self.handlers, self.tried = Handlers(frozenset(named), frozenset(swallowed)), names
        succeeds = Try(names, has_only_torch, True, is_its_body=True) if fallbacks else None
        self._block_under(succeeds, node.body)
        self.handlers, self.tried = outer, tried
        for handler in node.handlers:
            if handler.type:
                self.read(handler.type, "named")
            fails = Try(names, has_only_torch, False) if handler in fallbacks else None
            self._block_under(fails, handler.body)
        self._block_under(Try(names, has_only_torch, True), node.orelse)
        self._block(node.finalbody)

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        arguments = node.args
        defaults = _defaults_of(arguments)
        for parameter, default in defaults.items():
            self.give(parameter.arg, default, is_variable=True)
            self.read(default)
        self._decorators(node)
        if self.scope.is_class:
            self.listener.add_method(node.name)
        for name, held in _imported_globals(node):
            self.module.bind(name, held, replace=False)
        for name in _assigned_globals(node) - self._replaced:
            self._replaced.add(name)
            if earlier := self.module.variables.get(name):
                self.module.bind(name, _only_if(NOT_REPLACED, earlier))
        scope = self.scope.inner()
        parameters = [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]
        for parameter in filter(None, [*parameters, arguments.vararg, arguments.kwarg]):
            held = self._annotation(parameter.annotation)
            if held is not UNKNOWN and _may_be_none(parameter, defaults.get(parameter)):
                held = (Binding(Written(ast.Constant(None), scope)), *held)
            scope.variables[parameter.arg] = held
        self._annotation(node.returns)
        if self.scope.is_class and self.bases and "self" in scope.variables:
            own = (Instance(b.value.of, True) for b in self.bases if isinstance(b.value, Instance))
            scope.variables["self"] = tuple(map(Binding, own))
        outer = self.guard
        self._skip_by(node.decorator_list)
        self._functions.append((node, self.cell, scope, self.guard, self.bases, self.attributes))
        self.guard = outer
        last = node.body[-1]
        returned = last.value if isinstance(last, ast.Return) and not parameters else None
        is_flag = returned and all(type(each) is ast.Expr for each in node.body[:-1])
        result = returned if returned and is_flag else _UNKNOWN_VALUE
        self._bind(node.name, (Binding(Written(result, self.scope, is_function=True)),))

    def _decorators(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
        defined = _UNKNOWN_VALUE if type(node) is ast.ClassDef else _A_FUNCTION
        for each in node.decorator_list:
            if not isinstance(each, ast.Call):  # A bare decorator is called with the definition.
                each = ast.copy_location(ast.Call(each, [defined], []), each)
            self.read(each)

    def _annotation(self, node: ast.expr | None) -> Bindings:
        if node is None:
            return UNKNOWN
        if self._reads_annotations and type(node) is not ast.Constant:
            self.read(node, "mentioned")
        if isinstance(node, ast.Subscript) and last_word(node.value) == "Optional":
            node = node.slice
        elif isinstance(node, ast.BinOp) and isinstance(node.right, ast.Constant):
            node = node.left
        value = look_up(node, self.scope)[-1].value
        if isinstance(value, Imported) and is_torch(value.name) and is_class(value.name):
            return (Binding(Instance(value.name)),)
        return OTHER_OBJECT if getattr(node, "id", None) in _PLAIN_TYPES else UNKNOWN

    def _base(self, node: ast.expr) -> Bindings:
        held = self.read(node, "named")
        is_builtin = held is UNKNOWN and last_word(node) in ("dict", "list", "tuple")
        return (Binding(Imported(last_word(node))),) if is_builtin else held

    def _class(self, node: ast.ClassDef) -> None:
        self._decorators(node)
        written = [base.value if isinstance(base, ast.Subscript) else base for base in node.bases]
        held = [each for base in written for each in self._base(base)]
        around = self.scope, self.bases, self.attributes, self._guard_of_scope
        bases = [(base, guard) for value, guard in held if (base := _as_base(value))]
        bases.sort(key=lambda pair: not is_torch(pair[0].base))
        torchs = ((base, guard) for base, guard in bases if is_torch(base.base))
        self.bases = tuple(Binding(Instance(b.base, bool(b.methods)), guard) for b, guard in torchs)
        outer = self.guard
        self._skip_by(node.decorator_list)
        self.scope = body = self.scope.inner(is_class=True)
        self.attributes, self._guard_of_scope = Scope(), self.guard
        self._block(node.body)
        self.attributes.variables.update(body.variables)
        self.scope, self.bases, self.attributes, self._guard_of_scope = around
        self.guard = outer
        own = frozenset(body.variables)
        conditional = frozenset(name for name in own if body.variables[name][0].guard)
        for base, guard in bases:
            methods = own | base.methods
            site = self.site(node)
            self.listener.add_class(
                Definition(base.base, methods, conditional, site, (self.guard, guard))
            )
        subclasses = tuple(Binding(Subclass(b.base, own | b.methods), guard) for b, guard in bases)
        self._bind(node.name, subclasses[:1] or UNKNOWN)


_METHODS: dict[type, Callable[[FileReader, Any], None]] = {
    ast.Expr: FileReader._expression,
    ast.Import: FileReader._import,
    ast.ImportFrom: FileReader._import_from,
    ast.AugAssign: FileReader._add_to,
    ast.If: FileReader._if,
    ast.Match: FileReader._match,
    ast.ClassDef: FileReader._class,
    **dict.fromkeys((ast.Assign, ast.AnnAssign), FileReader._assign),
    **dict.fromkeys((ast.For, ast.AsyncFor, ast.While), FileReader._loop),
    **dict.fromkeys((ast.With, ast.AsyncWith), FileReader._with),
    **dict.fromkeys((ast.Try, ast.TryStar), FileReader._try),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef), FileReader._function),
}


def _declared_globals(function: ast.FunctionDef | ast.AsyncFunctionDef) -> set[str]:
    return {name for each in function.body if type(each) is ast.Global for name in each.names}


def _assigned_globals(function: ast.FunctionDef | ast.AsyncFunctionDef) -> set[str]:
    declared = _declared_globals(function)
    names = (each for each in ast.walk(function) if type(each) is ast.Name) if declared else ()
    return declared & {each.id for each in names if type(each.ctx) is ast.Store}


def _is_name_in_torch(held: Binding) -> bool:
    """Tell whether a variable holds a name below `torch`. The module itself does not count."""
    return type(held.value) is Imported and held.value.name.startswith("torch.")


def _only_if(test: Test, held: Bindings) -> Bindings:
    """Return the same bindings, with one more condition on each that holds a torch name."""
    return tuple(
        each._replace(guard=Guard(test, each.guard)) if _is_name_in_torch(each) else each
        for each in held
    )


def _pair_up(node: Any) -> bool:
    """Tell whether an assignment is as in `a, b = x, y`."""
    (left, *others), right = node.targets, node.value.elts
    is_plain = not any(type(each) is ast.Starred for each in (*left.elts, *right))
    return is_plain and not others and len(left.elts) == len(right)


def _torch_imports_of(statement: ast.AST) -> Iterator[tuple[str, Bindings]]:
    """Yield the variables that an import statement binds to names below torch."""
    match statement:
        case ast.ImportFrom(module=str(module), names=aliases, level=0) if is_torch(module):
            names = {each.asname or each.name: f"{module}.{each.name}" for each in aliases}
        case ast.Import(aliases):
            names = {each.asname: each.name for each in aliases if each.asname}
        case _:
            return
    yield from ((k, (Binding(Imported(v)),)) for k, v in names.items() if is_torch(v) and k != "*")


def _imported_globals(
    function: ast.FunctionDef | ast.AsyncFunctionDef,
) -> Iterator[tuple[str, Bindings]]:
    if declared := _declared_globals(function):
        imports = (pair for each in ast.walk(function) for pair in _torch_imports_of(each))
        yield from (pair for pair in imports if pair[0] in declared)


def _defaults_of(of: ast.arguments) -> dict[ast.arg, ast.expr]:
    pairs = (
        *zip(reversed([*of.posonlyargs, *of.args]), reversed(of.defaults), strict=False),
        *zip(of.kwonlyargs, of.kw_defaults, strict=True),
    )
    return {parameter: default for parameter, default in pairs if default}


def _may_be_none(parameter: ast.arg, default: ast.expr | None) -> bool:
    """Tell whether a parameter whose annotation gives its class may also be None."""
    return isinstance(parameter.annotation, ast.Subscript | ast.BinOp) or is_none(default)


def _as_base(value: Value) -> Subclass | None:
    if isinstance(value, Imported):
        return Subclass(value.name, frozenset())
    return value if isinstance(value, Subclass) else None


def _gives_up(handler: ast.ExceptHandler) -> bool:
    last = handler.body[-1]
    return isinstance(last, ast.Raise) or called_word(last) in EXITS


def _errors_of(handler: ast.ExceptHandler) -> set[str]:
    if handler.type is None:
        return {"BaseException"}
    return set(map(last_word, getattr(handler.type, "elts", [handler.type])))


def _only_finds_torch_names(statement: ast.stmt) -> bool:
    """Tell whether a statement can fail only because torch lacks a name."""
    match statement:
        case ast.Import(names):
            return all(is_torch(alias.name) for alias in names)
        case ast.ImportFrom(module=module, level=0):
            return is_torch(module or "")
        case ast.Assign(value=ast.Constant() | ast.Name() | ast.Attribute()):
            return True
    return False
