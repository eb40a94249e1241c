"""A guarantee that rests on measurement states no less than the audit of the file found."""

from hideflow.attacks.results import Audit
from hideflow.guarantee import Guarantee, Leakage


def as_audited(guarantee: Guarantee, audit: Audit) -> Guarantee:
    """Each figure is the larger of the plan's and the audit's: either can miss what the other sees.

    Any guarantee that is not measured is left as it is.
    """
    if guarantee.basis != "measured" or not guarantee.secrets:
        return guarantee
    secrets = [_measured(secret, audit) for secret in guarantee.secrets]
    worst = max(secrets, key=lambda secret: secret.share)
    figures = {"leakage": worst.share, "leakage_bits": worst.bits, "secrets": secrets}
    return guarantee.model_copy(update=figures | {"unprotected_bits": worst.unprotected_bits})


def _measured(secret: Leakage, audit: Audit) -> Leakage:
    found = [f for f in audit.findings if f.secret == secret.secret and f.gated and not f.known]
    share = max(secret.share, *(finding.released.share.value for finding in found))
    before = max(share, *(finding.unprotected.share.value for finding in found))
    highest = max(secret.share_with_margin, *(finding.released.share.high for finding in found))
    figures = {
        "share": share,
        "bits": share * secret.entropy_bits,
        "share_with_margin": max(share, highest),
        "unprotected_bits": max(secret.unprotected_bits, before * secret.entropy_bits),
    }
    return secret.model_copy(update=figures)
