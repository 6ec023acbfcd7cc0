"""Reading a YAML config, and the paths of the workflow's own files."""

from pathlib import Path
from typing import Any

import yaml

from scibflow.core.errors import InputError, require

PACKAGE = Path(__file__).parents[2]
# A wheel carries the workflow inside the package; a checkout has it at its root.
WORKFLOW = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
DEMO = WORKFLOW / "config" / "config.yaml"


class _UniqueKeyLoader(yaml.SafeLoader):
    """A YAML loader that refuses a repeated key.

    The usual one keeps the last of two equal keys, which would lose a dataset without a word.
    """

    def compose_mapping_node(self, anchor: Any) -> Any:
        node = super().compose_mapping_node(anchor)
        earlier = set()
        for key, _ in node.value:
            name = str(key.value)
            line = key.start_mark.line + 1
            require(name not in earlier, f"the key {name!r} comes a second time on line {line}")
            earlier.add(name)
        return node


def read_config(path: Path) -> dict[str, Any]:
    """Read a config or a manifest as a dictionary, without checking it against a schema."""
    try:
        data = yaml.load(path.read_text("utf-8-sig"), Loader=_UniqueKeyLoader)
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text, as Snakemake needs. Save it as that."
        ) from None
    except (yaml.YAMLError, InputError, OSError) as error:
        raise InputError(f"{path} cannot be read: {' '.join(str(error).split())}.") from None
    require(isinstance(data, dict), f"{path} holds no `key: value` lines.")
    return data
