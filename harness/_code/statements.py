"""Reading the statements of one file: what each binds, and which guards it is under."""

import ast
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from harness._base.syntax import is_none, last_word
from harness._code.expressions import ARRAY_LIBRARIES, OTHER_OBJECT, ExpressionReader
from harness._code.names import is_class, is_torch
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
from harness._code.uses import Definition, Handlers, Listener

# Takes an import's dotted name and its number of leading dots. Returns the team's module, if any.
FindModule = Callable[[str, int], Scope | None]
_LEAVES = (ast.Return, ast.Raise, ast.Continue, ast.Break)
# Larger values, such as tables, are never a flag or an argument worth reading.
_WORTH_KEEPING = (
    *(ast.Constant, ast.Tuple, ast.List, ast.UnaryOp, ast.Compare, ast.BoolOp),
    *(ast.Call, ast.Subscript, ast.Attribute, ast.ListComp),
)
_DECORATED = ast.expr()  # A value of which nothing is known.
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
        self._block(tree.body)

    def read_functions(self) -> None:
        """Read the functions, which were put off until the names around them were bound."""
        while self._functions:
            node, self.cell, self.scope, self.guard, self.bases, self.attributes = (
                self._functions.popleft()
            )
            self._guard_of_scope, self.strings = self.guard, self.strings_of[self.cell]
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
            if isinstance(bound, Scope) and alias.name.count(".") == 1 and not alias.asname:
                bound.variables.setdefault(alias.name.partition(".")[2], (Binding(whole),))
            self._bind_import(alias.asname or top, (Binding(bound),))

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
        elif module and is_torch(module.name):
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
        if node.value is None:
            return
        # `alias = function` does not hand the function on: the alias is followed to its own uses.
        is_variable = type(targets[0]) is ast.Name
        is_alias = is_variable and isinstance(node.value, ast.Name | ast.Attribute | ast.IfExp)
        held = self.read(node.value, "named" if is_alias else "passed")
        value = held[-1].value
        is_plain = value is None or (type(value) is Instance and not is_torch(value.of))
        if is_variable and len(held) == 1 and is_plain and isinstance(node.value, _WORTH_KEEPING):
            held = (Binding(Written(node.value, self.scope, is_other_object=bool(value))),)
        for target in targets:
            self._assign_to(target, held, node.value)

    def _assign_to(self, target: Any, held: Bindings, whole: ast.expr | None = None) -> None:
        if type(target) is ast.Name:
            self._bind(target.id, held)
        elif isinstance(target, ast.Tuple | ast.List):
            for index, each in enumerate(target.elts):  # As in `major, minor = ...`.
                item = whole and ast.Subscript(whole, ast.Constant(index), ast.Load())
                self._assign_to(each, (Binding(Written(item, self.scope)),) if item else UNKNOWN)
        elif type(target) is ast.Starred:
            self._assign_to(target.value, UNKNOWN)
        else:
            self.read(target, "assigned" if type(target) is ast.Attribute else "named")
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
        if isinstance(node.body[-1], _LEAVES):  # The rest of the block acts as the `else`.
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
            self._block_under(None, case.body)

    def _with(self, node: ast.With | ast.AsyncWith) -> None:
        outer = self.handlers
        for item in node.items:
            manager = item.context_expr
            held = self.read(manager)
            if item.optional_vars:
                self._assign_to(item.optional_vars, held)
            if isinstance(manager, ast.Call) and last_word(manager.func) == "suppress":
                errors = frozenset(map(last_word, manager.args))
                self.handlers = Handlers(*(each | errors for each in self.handlers))
        self._block(node.body)
        self.handlers = outer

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
        for each in (*arguments.defaults, *arguments.kw_defaults):
            if each:
                self.read(each)
        self._decorators(node)
        for name in _assigned_globals(node) - self._replaced:
            self._replaced.add(name)
            if held := self.module.variables.get(name):
                self.module.bind(name, _only_if(NOT_REPLACED, held))
        scope = self.scope.inner()
        parameters = [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]
        for parameter in filter(None, [*parameters, arguments.vararg, arguments.kwarg]):
            held = self._annotation(parameter.annotation)
            if held is not UNKNOWN and _may_be_none(parameter, arguments):
                held = (Binding(Written(ast.Constant(None), scope)), *held)
            scope.variables[parameter.arg] = held
        self._annotation(node.returns)
        if self.scope.is_class and self.bases and "self" in scope.variables:
            own = (Instance(b.value.of, True) for b in self.bases if isinstance(b.value, Instance))
            scope.variables["self"] = tuple(map(Binding, own))
        self._functions.append((node, self.cell, scope, self.guard, self.bases, self.attributes))
        last = node.body[-1]
        returned = last.value if isinstance(last, ast.Return) and not parameters else None
        is_flag = returned and all(type(each) is ast.Expr for each in node.body[:-1])
        value = Written(returned, self.scope, is_function=True) if returned and is_flag else None
        self._bind(node.name, (Binding(value),))

    def _decorators(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
        for each in node.decorator_list:
            if not isinstance(each, ast.Call):  # A bare decorator is called with the definition.
                each = ast.copy_location(ast.Call(each, [_DECORATED], []), each)
            self.read(each)

    def _annotation(self, node: ast.expr | None) -> Bindings:
        if node is None:
            return UNKNOWN
        if self._reads_annotations and type(node) is not ast.Constant:
            self.read(node, "named")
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
        self.scope = body = self.scope.inner(is_class=True)
        self.attributes, self._guard_of_scope = Scope(), self.guard
        self._block(node.body)
        self.scope, self.bases, self.attributes, self._guard_of_scope = around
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


def _assigned_globals(function: ast.FunctionDef | ast.AsyncFunctionDef) -> set[str]:
    declared = {name for each in function.body if type(each) is ast.Global for name in each.names}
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


def _may_be_none(parameter: ast.arg, of: ast.arguments) -> bool:
    """Tell whether a parameter whose annotation gives its class may also be None."""
    if isinstance(parameter.annotation, ast.Subscript | ast.BinOp):
        return True
    defaults = (
        *zip(reversed([*of.posonlyargs, *of.args]), reversed(of.defaults), strict=False),
        *zip(of.kwonlyargs, of.kw_defaults, strict=True),
    )
    return any(each is parameter and is_none(value) for each, value in defaults)


def _as_base(value: Value) -> Subclass | None:
    if isinstance(value, Imported):
        return Subclass(value.name, frozenset())
    return value if isinstance(value, Subclass) else None


def _gives_up(handler: ast.ExceptHandler) -> bool:
    match handler.body[-1]:
        case ast.Expr(ast.Call(function)):
            return last_word(function) in ("exit", "_exit", "abort")
    return isinstance(handler.body[-1], ast.Raise)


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
