"""What a process and its descendants use, from Linux's /proc."""

import os
import re
from contextlib import suppress
from pathlib import Path


def descendants(pid):
    found = []
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                found += map(int, (task / "children").read_text().split())
    return found + [below for child in found for below in descendants(child)]


def memory(pid, figure="VmRSS"):
    """Resident bytes: now, or with "VmHWM" at their peak."""
    with suppress(OSError):
        if found := re.search(rf"{figure}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) * 1024
    return 0


def cpu_seconds(pid):
    """With those of the children that it has waited for."""
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    return 0
