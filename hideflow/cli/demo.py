"""`hideflow demo`."""

from argparse import Namespace
from pathlib import Path

from hideflow.census import census
from hideflow.cli.run import run
from hideflow.workspace.folder import DEFAULT, chosen

FOLDER = Path("hideflow-demo")
ROWS = 12_000
POLICY = """\
name = "demo"
source = "census.csv"       # generated: it describes nobody
id = "record"
private = ["income"]        # never released
public = ["age", "sex", "education", "marital-status", "occupation", "hours"]  # may change
keep = ["region"]           # released unchanged

[budget]
leakage = 0.05              # the release may give away 5% of what there is to know about income

[utility]
target = "education"        # the report shows how well a model trained on the release predicts it

[columns.age]
bins = [25, 35, 45, 55, 65]

[columns.hours]
bins = [35, 41, 50]
"""


def main(options: Namespace) -> int:
    FOLDER.mkdir(exist_ok=True)
    source, policy = FOLDER / "census.csv", FOLDER / "policy.toml"
    if not source.exists():
        census(ROWS).to_csv(source, index=False)
    if not policy.exists():
        policy.write_text(POLICY)
    # By default the demo stays out of the workspace that real releases will use.
    workspace = chosen(options.workspace) or FOLDER / DEFAULT
    return run(policy, Path(workspace), draft=False, as_json=options.json)
