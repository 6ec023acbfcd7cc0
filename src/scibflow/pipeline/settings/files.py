"""Config files, and where the workflow's own files are."""

from pathlib import Path
from typing import Any

import yaml

from scibflow.core.errors import InputError, require

PACKAGE = Path(__file__).parents[2]
# A wheel carries the workflow inside the package; a checkout has it at its root.
WORKFLOW = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
DEMO = WORKFLOW / "config" / "config.yaml"


class _NoRepeats(yaml.SafeLoader):
    """YAML readers keep the last of two equal keys, which would lose a dataset without a word."""

    def compose_mapping_node(self, anchor: Any) -> Any:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            name, line = str(key.value), key.start_mark.line + 1
            require(name not in seen, f"the key {name!r} comes a second time on line {line}")
            seen.add(name)
        return node


def read_config(path: Path) -> dict[str, Any]:
    try:
        data = yaml.load(path.read_text("utf-8-sig"), _NoRepeats)
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text, as Snakemake needs. Save it as that."
        ) from None
    except (yaml.YAMLError, InputError, OSError) as error:
        raise InputError(f"{path} cannot be read: {' '.join(str(error).split())}.") from None
    require(isinstance(data, dict), f"{path} holds no `key: value` lines.")
    return data
