"""When a failed delivery is tried again."""

GIVE_UP_S = 86_400.0
FAILING_S = 30.0
"""How long a delivery must keep failing before its receiver raises a health alert."""


def retry_delay_s(failures: int, waited_s: float, retry_after_s: float = 0) -> float:
    """From the start of one attempt to the next: half a second, doubling to 10 s, and a minute
    after the first ten minutes. A receiver may ask for up to a minute."""
    delay_s = min(0.25 * 2.0 ** min(failures, 10), 10 if waited_s < 600 else 60)
    return max(delay_s, min(retry_after_s, 60))
