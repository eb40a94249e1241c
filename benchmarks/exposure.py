"""What a cap, known columns and a least group size cost on Adult, and what the audit then finds."""

import time

from common import SECRET, options, read_adult

from hideflow import protect

CAP = {"column": SECRET, "value": ">50K", "certainty": 0.5}
CASES = {
    "no limit": {},
    "cap of 50%": {"mapping": {"caps": [CAP]}},
    "sex and age known": {"mapping": {"known": ["sex", "age"]}},
    "groups of 5": {"isolation": {"group": 5}},
}

if __name__ == "__main__":
    chosen = options(__doc__, leakage=0.05)
    adult = read_adult(chosen.adult)
    for name, settings in CASES.items():
        started = time.process_time()
        result = protect(adult, private=[SECRET], leakage=chosen.leakage, key=bytes(32), **settings)
        audit, seconds = result.audit, time.process_time() - started
        shift = max(column.histogram_shift for column in audit.cost.columns)
        print(
            f"{name}: distortion {audit.cost.distortion:.4f}, worst histogram {shift:.4f}, smallest "
            f"group {result.data.value_counts().min()}, {seconds:.0f} CPU seconds"
        )
        for found in audit.findings:
            if found.known and len(found.known) < 3:
                print(f"  {found.attacker} {found.known}: {found.released.share.value:.3f}")
        for claim in result.guarantee.claims:
            if claim.name in ("certainty", "leakage_beyond_known", "outputs"):
                print(f"  {claim.text}")
        print(*(f"  {check.reason}" for check in audit.checks), sep="\n", flush=True)
