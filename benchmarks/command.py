"""The command's wall time on Adult, beside a bare start of Python."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from common import SECRET, options, read_adult, timed

HIDEFLOW = Path(sys.executable).with_name("hideflow")
AGES = {"age in 10 bins": "[columns.age]\nbins = 10\n", "age in years": ""}
STEPS = [("whole run, as a draft", 0.05, ["--draft"]), ("another budget", 0.1, [])]


def seconds(*command, folder=None):
    return timed(subprocess.run, command, cwd=folder, check=True, capture_output=True)[1]


if __name__ == "__main__":
    adult = options(__doc__).adult.absolute()
    public = [name for name in read_adult(adult) if name != SECRET]
    bare = min(seconds(sys.executable, "-c", "") for _ in range(5))
    asking = min(seconds(HIDEFLOW, "--help") for _ in range(5))
    print(f"--help: {asking:.3f} s, {asking / bare:.1f}x a bare Python")
    for name, ages in AGES.items():
        with TemporaryDirectory() as folder:
            for step, budget, flags in STEPS:
                Path(folder, "adult.toml").write_text(
                    f'name = "adult"\nsource = "{adult}"\nprivate = ["{SECRET}"]\n'
                    f"public = {public}\n[budget]\nleakage = {budget}\n{ages}"
                )
                taken = seconds(HIDEFLOW, "run", "adult.toml", *flags, folder=folder)
                print(f"{name}, {step}: {taken:.1f} s", flush=True)
