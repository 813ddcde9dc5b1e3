"""Reading the expressions of one file, for the names and members that they use."""

import ast
import builtins
import sys
from collections.abc import Callable
from typing import Any

from harness._base.syntax import is_none, last_word, string_of
from harness._code.gradients import CUTS_THE_GRAPH
from harness._code.names import USUAL_IMPORTS, is_class, is_torch, returned_by
from harness._code.scope import (
    TORCH,
    UNKNOWN,
    Binding,
    Bindings,
    Guard,
    Imported,
    Instance,
    Scope,
    Subclass,
    Test,
    Value,
    Written,
    attribute_of,
)
from harness._code.uses import Call, Handlers, How, Listener, Use
from harness._rules.finding import Site

ARRAY_LIBRARIES = {"numpy", "pandas", "scipy", "jax", "tensorflow", "polars", "xarray"}
# These libraries never return torch's objects. Those left out can return what they were given.
_OTHER_LIBRARIES = (ARRAY_LIBRARIES | sys.stdlib_module_names) - {
    *("copy", "typing", "pickle", "functools", "random", "operator", "dataclasses", "weakref"),
    "importlib",
}
OTHER_OBJECT = (Binding(Instance("object")),)
_LITERALS = {ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.Set, ast.ListComp, ast.DictComp}
_ONLY_LOOK = {"isinstance", "issubclass", "hasattr", "cast", "super", "signature", "finfo"}
_IMPORTS_BY_NAME = {"import_module", "importorskip", "lazy_import"}


class ExpressionReader:
    """Each method returns what its expression may hold, and tells the listener what it uses."""

    def __init__(self, file: str, listener: Listener) -> None:
        self.file, self.cell = file, 0
        self.scope = self.module = Scope(variables={"torch": TORCH})
        self.guard: Guard | None = None
        self.handlers = Handlers()
        self.tried: list[str] | None = None  # The torch names in the `try` that is being read.
        self.bases: Bindings = ()  # Of the class whose method is being read.
        self.attributes = Scope()  # What the class being read assigns to `self`.
        self.strings: list[tuple[int, str]] = []  # With their lines.
        self.uses_other_arrays_only = False
        self.has_gradients = True
        self.function = ""  # The name of the function that is being read.
        self.listener = listener

    def site(self, node: Any) -> Site:
        return Site(self.file, self.cell, node.lineno)

    def read(self, node: ast.AST, how: How = "passed") -> Bindings:
        if type(node) is ast.Constant:
            if type(node.value) is str:
                self.strings.append((node.lineno, node.value))
            return UNKNOWN
        if (kind := type(node)) is ast.Name or kind is ast.Attribute:
            held = self._chain(node, how, None)
            if held is not UNKNOWN:
                self.report(held, how, node)
            return held
        if method := _METHODS.get(kind):
            return method(self, node, how)
        self._children(node, how)
        return UNKNOWN

    def _children(self, node: ast.AST, how: How) -> None:
        for name in node._fields:
            child = getattr(node, name, None)
            if type(child) is list:
                for each in child:
                    if isinstance(each, ast.AST):
                        self.read(each, how)
            elif isinstance(child, ast.AST) and child._fields:
                self.read(child, how)

    def report(self, held: Bindings, how: How, node: Any, call: Call | None = None) -> None:
        """Tell the listener of each library name that an expression may stand for."""
        for value, guard in held:
            if type(value) is Imported:
                name = value.name
            elif call and type(value) is Subclass and "__init__" not in value.methods:
                name = value.base
            else:
                continue
            if self.tried is not None and is_torch(name):
                self.tried.append(name)
            guards = (self.guard, guard)
            self.listener.add_use(Use(name, how, self.site(node), guards, self.handlers, call))

    def give(self, word: str, value: ast.expr, *, is_variable: bool = False) -> None:
        if word in self.listener.keywords:
            self.listener.add_value(word, value, self.scope, self.file if is_variable else None)

    def forget_keys(self, changed: ast.expr) -> None:
        """Note that a variable's dict may now have more keys than it was written with."""
        scope: Scope | None = self.scope
        while type(changed) is ast.Name and scope:
            if any(type(each.value) is Written for each in scope.variables.get(changed.id, ())):
                scope.variables[changed.id] = OTHER_OBJECT
            scope = None if changed.id in scope.variables else scope.outer

    def _chain(self, node: Any, how: How, call: Call | None) -> Bindings:
        """Follow a name and its attributes. Only members of objects are reported on the way."""
        if type(node) is ast.Name:
            return self.scope.find(node.id) or self._starred(node.id)
        if type(node) is not ast.Attribute:
            return self.read(node)
        word, owner = node.attr, node.value
        held = self._chain(owner, "named", None)
        is_wanted = self.listener.wants_member(word) and type(owner) not in _LITERALS
        if is_wanted and _is_self(node) and held[-1].value is None:
            is_wanted = how != "assigned"
        if _is_self(node) and word in self.attributes.variables and how != "assigned":
            return self.attributes.variables[word]
        if held is not UNKNOWN or is_wanted:
            # A variable that may also hold an object of another class is of no evident class.
            is_evident = len(held) == 1 or all(_is_torchs_or_none(each.value) for each in held)
            for value, guard in held if call or is_wanted else ():
                if type(value) is Instance and is_torch(value.of) and is_evident:
                    if is_wanted or not value.is_subclassed:
                        self._report_member(node, how, call, value, guard)
                elif is_wanted and _may_be_torchs(value) and not self.uses_other_arrays_only:
                    self._report_member(node, how, call, None, guard)
        if _is_self(node):
            return self.attributes.variables.get(word, UNKNOWN)
        if held is UNKNOWN:
            return held
        value = held[-1].value
        if type(value) is Instance:
            kind = returned_by(f"{value.of}.{word}") if call and is_torch(value.of) else None
            return (Binding(Instance(kind)),) if kind and is_class(kind) else UNKNOWN
        return attribute_of(held, word)

    def _report_member(
        self, node: Any, how: How, call: Call | None, of: Instance | None, guard: Guard | None
    ) -> None:
        site = Site(self.file, self.cell, node.end_lineno)
        use = Use(node.attr, how, site, (self.guard, guard), self.handlers, call, is_member=True)
        if of:
            use.owner, use.is_subclassed = of.of, of.is_subclassed
        use.variable, use.function = last_word(node.value), self.function
        self.listener.add_use(use)

    def _starred(self, name: str) -> Bindings:
        if not self.module.starred or hasattr(builtins, name):
            return UNKNOWN
        if of_torch := [Binding(each) for each in self.module.starred if is_torch(each.name)]:
            return attribute_of(tuple(of_torch), name)
        return (Binding(Imported(USUAL_IMPORTS[name])),) if name in USUAL_IMPORTS else UNKNOWN

    def _call(self, node: ast.Call, how: How) -> Bindings:
        function, arguments = node.func, node.args
        if type(function) is ast.Call and len(function.args) == 2:
            function = _as_attribute(function)
        word = last_word(function)
        if word == "super":
            return self.bases or UNKNOWN
        if word == "getattr" and (held := self._getattr(node)):
            return held
        if word in _IMPORTS_BY_NAME and arguments and is_torch(name := string_of(arguments[0])):
            self.read(arguments[0])
            module = (Binding(Imported(name)),)
            self.report(module if word == "import_module" else TORCH, "imported", node)
            return module
        if word in ("update", "setdefault") and type(function) is ast.Attribute:
            self.forget_keys(function.value)
        is_partial = word == "partial" and bool(arguments)
        if is_partial:
            function, *arguments = arguments
        call = Call(
            arguments, node.keywords, self.scope, is_partial, node if self.has_gradients else None
        )
        had_gradients = self.has_gradients
        self.has_gradients &= word not in CUTS_THE_GRAPH or type(function) is not ast.Attribute
        if word == "__init__" and isinstance(function, ast.Attribute):
            held = self._constructor(function, call)
        else:
            held = self._chain(function, "called", call)
            if held is not UNKNOWN and isinstance(function, ast.Name | ast.Attribute):
                self.report(held, "called", function, call)
        self.has_gradients = had_gradients
        passing: How = "mentioned" if word in _ONLY_LOOK else "passed"
        for argument in arguments:
            self.read(argument, passing)
        for keyword in node.keywords:
            if keyword.arg and type(held[-1].value) is not Imported:  # A library's own stays there.
                self.give(keyword.arg, keyword.value)
            # Loading onto the CPU says nothing about where the code computes.
            if keyword.arg != "map_location" or type(keyword.value) is not ast.Constant:
                self.read(keyword.value)
        if held is UNKNOWN or is_partial:
            return UNKNOWN
        return _returned(held, is_method=type(function) is ast.Attribute and not _is_self(function))

    def _constructor(self, function: ast.Attribute, call: Call) -> Bindings:
        """Read `super().__init__(...)` or `Base.__init__(self, ...)` as a call of the base."""
        held = self._chain(function.value, "named", None)
        if not isinstance(function.value, ast.Call):
            call = call._replace(arguments=call.arguments[1:])
        for value, guard in held[:1]:
            if isinstance(value, Instance) and not value.is_subclassed:
                value = Imported(value.of)
            self.report((Binding(value, guard),), "called", function, call)
        return UNKNOWN

    def _getattr(self, node: ast.Call) -> Bindings:
        """Read `getattr` with a literal name. Given a default, the attribute may be absent."""
        attribute = _as_attribute(node)
        if not isinstance(attribute, ast.Attribute):
            return ()
        if len(node.args) == 2:
            return self.read(attribute)
        self.read(node.args[2])
        held = self._chain(attribute.value, "named", None)
        if not any(isinstance(each.value, Imported) for each in held):
            return UNKNOWN
        exists = ast.Call(ast.Name("hasattr"), node.args[:2], [])
        found, missing = (Guard(Test(exists, self.scope, way), self.guard) for way in (True, False))
        return Binding(None, missing), Binding(attribute_of(held, attribute.attr)[-1].value, found)

    def _if_else(self, node: ast.IfExp, how: How) -> Bindings:
        self.read(node.test, "named")
        outer, held = self.guard, list[Binding]()
        for branch, outcome in ((node.body, True), (node.orelse, False)):
            self.guard = Guard(Test(node.test, self.scope, outcome), outer)
            held += [Binding(each.value, self.guard) for each in self.read(branch, how)]
        self.guard = outer
        return tuple(held) if any(each.value for each in held) else UNKNOWN

    def _and_or(self, node: ast.BoolOp, how: How) -> Bindings:
        outer = self.guard
        for operand in node.values:
            self.read(operand, how)
            self.guard = Guard(Test(operand, self.scope, type(node.op) is ast.And), self.guard)
        self.guard = outer
        return UNKNOWN

    def _arithmetic(self, node: ast.BinOp, how: How) -> Bindings:
        sides = self.read(node.left, how)[-1].value, self.read(node.right, how)[-1].value
        for side in sides:
            if type(side) is Instance and side.of.endswith("Tensor"):
                return (Binding(side),)
        return UNKNOWN

    def _subscript(self, node: ast.Subscript, how: How) -> Bindings:
        value = self.read(node.value, how if how == "mentioned" else "named")[-1].value
        self.read(node.slice, how if how == "mentioned" else "named")
        is_tensor = type(value) is Instance and value.of.endswith("Tensor")
        return (Binding(value),) if is_tensor else UNKNOWN

    def _comparison(self, node: ast.Compare, how: How) -> Bindings:
        for operand in (node.left, *node.comparators):
            # `backend == "gloo"` does not choose gloo.
            if type(operand) is not ast.Constant:
                self.read(operand, "mentioned")
        return UNKNOWN

    def _table(self, node: Any, how: How) -> Bindings:
        if type(node) is ast.Dict:
            for key, value in zip(node.keys, node.values, strict=True):
                self.give(string_of(key), value)
        self._children(node, "listed" if how == "passed" else how)
        return UNKNOWN

    def _with_own_variables(self, node: Any, how: How) -> Bindings:
        """Read a lambda or a comprehension."""
        outer = self.scope
        self.scope = Scope(outer)
        if isinstance(node, ast.Lambda):
            names = [each.arg for each in node.args.args]
        else:
            targets = (each for loop in node.generators for each in ast.walk(loop.target))
            names = [each.id for each in targets if isinstance(each, ast.Name)]
        self.scope.variables = dict.fromkeys(names, UNKNOWN)
        self._children(node, "passed")
        self.scope = outer
        return UNKNOWN

    def _text(self, node: ast.JoinedStr, how: How) -> Bindings:
        self._children(node, "named")
        return OTHER_OBJECT


_METHODS: dict[type, Callable[[ExpressionReader, Any, How], Bindings]] = {
    ast.Call: ExpressionReader._call,
    ast.IfExp: ExpressionReader._if_else,
    ast.BoolOp: ExpressionReader._and_or,
    ast.BinOp: ExpressionReader._arithmetic,
    ast.Subscript: ExpressionReader._subscript,
    ast.Compare: ExpressionReader._comparison,
    ast.JoinedStr: ExpressionReader._text,
    **dict.fromkeys((ast.List, ast.Tuple, ast.Set, ast.Dict), ExpressionReader._table),
    **dict.fromkeys(
        (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
        ExpressionReader._with_own_variables,
    ),
}


def _may_be_torchs(value: Value) -> bool:
    if type(value) is Written:
        return not value.is_other_object and type(value.node) not in _LITERALS
    return value is None or (type(value) is Instance and is_torch(value.of))


def _is_torchs_or_none(value: Value) -> bool:
    if type(value) is Written:
        return is_none(value.node)
    return type(value) is Instance and is_torch(value.of)


def _as_attribute(node: ast.Call) -> ast.expr:
    """Return `a.b` for `getattr(a, "b")`, and any other call as it is."""
    match node:
        case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(name)), *_]):
            return ast.copy_location(ast.Attribute(owner, name, ast.Load()), node)
    return node


def _is_self(node: ast.Attribute) -> bool:
    return type(node.value) is ast.Name and node.value.id in ("self", "cls")


def _returned(held: Bindings, *, is_method: bool) -> Bindings:
    """Return what a call may give, from what was called."""
    found = []
    for value, guard in held:
        if type(value) is Subclass:
            value = Instance(value.base, is_subclassed=True) if is_torch(value.base) else None
        elif type(value) is Imported and is_torch(value.name):
            kind = returned_by(value.name)
            value = Instance(kind) if kind else None
        elif type(value) is Imported and value.name.partition(".")[0] in _OTHER_LIBRARIES:
            value = Instance("object")
        elif not (is_method and type(value) is Instance):  # `_chain` found a method's result.
            value = None
        found.append(Binding(value, guard))
    return tuple(found) if any(each.value for each in found) else UNKNOWN
