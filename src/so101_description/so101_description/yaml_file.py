"""Reading YAML that people edit."""

from pathlib import Path
from typing import Any

import yaml


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML lets the last of two equal keys win, which would hide an edit."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if (name := str(key.value).lower()) in seen:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats `{key.value}`")
            seen.add(name)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path, max_bytes: int) -> Any:
    """A file's one document. Raises `yaml.YAMLError` if it is malformed or too large."""
    if path.stat().st_size > max_bytes:
        raise yaml.YAMLError(f"it is over {max_bytes // 1000} kB")
    return yaml.load(path.read_bytes(), _UniqueKeyLoader)
