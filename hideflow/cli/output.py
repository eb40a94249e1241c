"""What the trail's commands print."""

import json
from argparse import Namespace
from collections.abc import Iterable, Mapping


def emit(options: Namespace, content: Mapping[str, object], lines: Iterable[str]) -> None:
    print(json.dumps(content) if options.json else "\n".join(lines))
