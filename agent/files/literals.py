"""A CSV cell that holds a list or a mapping, as JSON or as Python prints it."""

import ast
import json
import warnings

from core.errors import InvalidInput


class _PlainData(ast.NodeTransformer):
    """Rewrites the few things in a printed value that are not literals. Nothing is run."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = ast.unparse(node.func)
        if name in ("UUID", "Decimal") and len(node.args) == 1:
            return node.args[0]
        return ast.Constant(None) if name == "datetime.datetime" else node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(None) if node.id == "nan" else node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return node


def read_literal(column: str, cell: str) -> object:
    try:
        try:
            return json.loads(cell)
        except json.JSONDecodeError:
            with warnings.catch_warnings(action="ignore"):  # About stray backslashes.
                tree = ast.parse(cell, mode="eval")
            return ast.literal_eval(_PlainData().visit(tree))
    except Exception as error:  # Python's parser and evaluator fail in half a dozen ways.
        raise InvalidInput(
            column, 'is not a whole list or mapping, such as ["A", "B"] or {"A": 1}'
        ) from error
