"""The audit beside anonymeter's inference attack and pycanon's k, on the same releases of Adult.

anonymeter needs an older NumPy, so --peers names a Python that has it and pycanon.
"""

import json
import subprocess
import tempfile

import numpy as np
from common import SECRET, options, read_adult, timed

from hideflow import audit_release, protect

PEERS = """
import json, sys, time, pandas as pd
from anonymeter.evaluators import InferenceEvaluator
from pycanon import anonymity
pd.options.future.infer_string = False
original, released, control = (pd.read_csv(f"{sys.argv[1]}/{n}.csv") for n in range(3))
known = [name for name in released if name != sys.argv[2]]
started = time.perf_counter()
attack = InferenceEvaluator(original, released, known, sys.argv[2], n_attacks=len(original))
rate = attack.evaluate(n_jobs=-1).results().attack_rate.value
seconds = time.perf_counter() - started
print(json.dumps([rate, seconds, int(anonymity.k_anonymity(control, known))]))
"""

settings = options(__doc__, peers="python")
adult = read_adult(settings.adult)
public = adult.drop(columns=SECRET)
ours = protect(adult, private=[SECRET], leakage=0.05, key=bytes(32))
releases = {
    "unprotected": public,
    "generalized": public[["sex", "race"]].assign(age=np.where(public.age < 40, "young", "older")),
    "hideflow at 0.05": ours.data.iloc[np.argsort(ours.source_rows)].reset_index(drop=True),
}
print(
    "release            accuracy: ours, anonymeter   seconds: ours, anonymeter   k: ours, pycanon"
)
for name, released in releases.items():
    audited, seconds = timed(audit_release, adult, released, private=[SECRET])
    accuracy = max(found.released.accuracy.value for found in audited.audit.findings)
    # As ours do, its attacker knows the secrets of four in five released rows.
    labelled, target = released.assign(**{SECRET: adult[SECRET]}), np.arange(len(adult)) % 5 == 0
    with tempfile.TemporaryDirectory() as folder:
        for number, part in enumerate((labelled[target], labelled[~target], labelled)):
            part.to_csv(f"{folder}/{number}.csv", index=False)
        printed = subprocess.check_output([settings.peers, "-c", PEERS, folder, SECRET])
    rate, their_seconds, k = json.loads(printed.splitlines()[-1])
    smallest = audited.audit.singling.released.smallest
    print(
        f"{name:<28}{accuracy:.3f}  {rate:.3f}{seconds:21.1f}  {their_seconds:.1f}"
        f"{smallest:12}  {k}"
    )
