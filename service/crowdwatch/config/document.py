"""A YAML or JSON file as a validated model, with errors that name the line and show no value."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from crowdwatch.config.text import read_text
from crowdwatch.errors import InputError

MAX_DEPTH = 32
MAX_VALUES = 1_000_000
_ERRORS_SHOWN = 5
_SECRETS = ("password", "secret")
_VARIABLE = re.compile(r"\$(\$?)\{(\w+)\}")

Model = TypeVar("Model", bound=BaseModel)


class _LineError(Exception):
    def __init__(self, mark: Any, message: str) -> None:
        super().__init__(f"line {mark.line + 1}: {message}")


def load_document(
    path: Path, model: type[Model], variables: Mapping[str, str] | None = None
) -> Model:
    """With `variables`, `${NAME}` in a value is replaced, and `$${NAME}` stands for itself."""
    text = read_text(path)
    try:
        root = _compose(text)
        if root is None:
            raise InputError(f"{path} is empty")
        return model.model_validate(_Builder(variables).build(root, 0))
    except ValidationError as error:
        assert root is not None
        problems = [_describe(root, problem["loc"], problem["msg"]) for problem in error.errors()]
        cause = "; ".join(problems[:_ERRORS_SHOWN])
    except yaml.MarkedYAMLError as error:
        # The library's own message quotes the line, which may hold a password.
        cause = str(_LineError(error.problem_mark, f"{error.problem} {error.context or ''}"))
        if error.context_mark:
            cause += f" that starts on line {error.context_mark.line + 1}"
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        cause = f"line {line}: {error.reason}"
    except _LineError as error:
        cause = str(error)
    raise InputError(f"{path}, {cause.strip()}")


def _compose(text: str) -> yaml.Node | None:
    # The composer recurses in C, so the depth is checked on the parser's flat events first.
    depth = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise _LineError(event.start_mark, f"nested deeper than {MAX_DEPTH} levels")
    root: yaml.Node | None = yaml.compose(text, yaml.CSafeLoader)
    return root


class _Builder:
    """Leaves scalars as text for the model to convert: YAML reads the password 0123 as 83."""

    def __init__(self, variables: Mapping[str, str] | None) -> None:
        self._variables = variables
        self._values = 0
        self._built: dict[yaml.Node, tuple[Any, int]] = {}

    def build(self, node: yaml.Node, depth: int) -> Any:
        """An alias is built once, but counts in full each time, as the model will walk it."""
        before = self._values
        value, size = self._built.get(node, (None, 1))
        self._values += size
        if depth > MAX_DEPTH or self._values > MAX_VALUES:
            limits = f"{MAX_VALUES:,} values or {MAX_DEPTH} levels"
            raise _LineError(node.start_mark, f"with its aliases, the file passes {limits}")
        if node not in self._built:
            value = self._value(node, depth)
            self._built[node] = value, self._values - before
        return value

    def _value(self, node: yaml.Node, depth: int) -> Any:
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, depth + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, depth + 1) for item in node.value]
        if node.tag.startswith("!"):
            raise _LineError(node.start_mark, "put quotes around a value that starts with '!'")
        if node.tag.endswith(":null"):
            return None
        if self._variables is None:
            return node.value
        return _VARIABLE.sub(lambda match: self._variable(match, node), node.value)

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _LineError(key.start_mark, "a field's name must be plain text")
            if key.value in own:
                raise _LineError(key.start_mark, f"{key.value} is given twice")
            if key.value in _SECRETS and value.tag.endswith(":null") and not value.value:
                cause = "has no value; put quotes around one that starts with # or &"
                raise _LineError(key.start_mark, f"{key.value} {cause}")
            own[key.value] = self.build(value, depth)
        merged = own.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise _LineError(node.start_mark, "'<<' can merge only mappings")
            own = defaults | own
        return own

    def _variable(self, match: re.Match[str], node: yaml.Node) -> str:
        escaped, name = match.groups()
        if escaped:
            return match[0][1:]
        if not self._variables or not self._variables.get(name):
            raise _LineError(node.start_mark, f"the environment variable {name} is not set")
        return self._variables[name]


def _describe(node: yaml.Node, location: Sequence[int | str], message: str) -> str:
    """Follows pydantic's location as far as the file has it."""
    mark = node.start_mark
    for part in location:
        if isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
            node = node.value[part]
            mark = node.start_mark
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == part:
                    node, mark = value, key.start_mark
    field = f"{'.'.join(map(str, location))}: " if location else ""
    return str(_LineError(mark, field + message.removeprefix("Value error, ")))
