"""What a noisy release claims, to the steward and to its recipient."""

from hideflow.guarantee import Claim, Guarantee
from hideflow.mechanisms.additive.tuning import Tuner
from hideflow.numeric.channel import Setting

LIMITS = (
    "An error or a leakage is an average over people, for someone who knows the population and "
    "the method but nothing else about a person. Someone who knows some columns can gain more, "
    "and a person with extreme values still stands out. Computed figures assume that the numbers "
    "are Gaussian; measured ones hold for the attackers that were tried, and a better one may "
    "exist. This is neither anonymization nor differential privacy."
)
USUAL_BUDGET = 0.05  # sets the precision of the margin where the policy has no leakage budget
_METHODS = {
    "optimal": "Numbers were drawn towards their expected values and given correlated noise. "
    "Means are about right. Variances are too small.",
    "independent": "Independent Gaussian noise was added to the numbers. Variances are too "
    "large, correlations and regression slopes are too weak, and means move away from a limit "
    "that many values lie near.",
}


def guarantee(tuner: Tuner, setting: Setting) -> Guarantee:
    job, channel = tuner.job, tuner.noisy.channel
    shape, distortion = job.protection.noise.shape, tuner.distortion(setting)
    method = [_METHODS[shape], "Each number was then clipped to its column's range and rounded."]
    claims = [
        Claim(
            name="distortion",
            value=distortion,
            basis="measured",
            text=f"The distortion is {distortion:.4f}, where a number's distance is its squared "
            "change over its column's variance.",
        )
    ]
    if channel.shaped and setting.nats < channel.aimed_nats:
        method.append("Some combinations of columns were weakened more, which biases regressions.")
    if channel.dropped:
        method.append(f"Only the first {tuner.rank} principal components were released.")
        claims.append(
            Claim(
                name="rank",
                value=tuner.rank or 0,
                basis="computed",
                text=f"Only the first {tuner.rank} principal components leave: there are too few "
                f"rows to tell what the other {channel.dropped} give away.",
            )
        )
    if tuner.mapped is not None:
        method.append("Categories, and which cells are missing, were changed by a random mapping.")
    elif unchanged := list(tuner.noisy.discrete.categories):
        claims.append(
            Claim(
                name="unchanged_columns",
                value=len(unchanged),
                basis="proved",
                text=f"Categories leave unchanged ({', '.join(map(repr, unchanged))}). Only "
                "private columns with a budget would change them.",
            )
        )
    claimed = Guarantee(
        distortion=distortion,
        claims=claims,
        limits=LIMITS,
        method=method,
        disclosed={"noise": job.protection.noise.model_dump()},
    )
    if job.table.secrets:
        claimed.secrets = tuner.exposure.leakages(channel, setting)
        curved = tuner.exposure.curved(tuner.noisy, setting, tuner.limit or USUAL_BUDGET)
        for secret, taken, added in zip(
            claimed.secrets, tuner.exposure.taken(channel), curved, strict=False
        ):
            secret.share_with_margin = min(max(secret.share_with_margin, float(taken + added)), 1)
        worst = max(claimed.secrets, key=lambda secret: secret.share)
        claimed.leakage, claimed.leakage_bits = worst.share, worst.bits
        claimed.unprotected_bits = worst.unprotected_bits
        text = (
            f"The share of {worst.share:.3f} assumes that the numbers are Gaussian. Real ones can "
            "leak more: the margin allows for smooth departures from that, and the audit decides."
        )
        claims = [Claim(name="gaussian_leakage", value=worst.share, basis="computed", text=text)]
        claimed.claims = [*claims, *claimed.claims]
    return claimed
