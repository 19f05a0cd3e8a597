from hypothesis import given
from hypothesis import strategies as st

from crowdwatch.notify.schedule import GIVE_UP_S, retry_delay_s


def test_retries_start_within_a_second_and_stay_close_for_ten_minutes():
    waited_s, delays_s = 0, []
    while waited_s < GIVE_UP_S:
        delays_s.append((waited_s, retry_delay_s(len(delays_s) + 1, waited_s)))
        waited_s += delays_s[-1][1]
    assert delays_s[0][1] < 1
    assert max(delay_s for at_s, delay_s in delays_s if at_s < 600) <= 15
    assert waited_s >= 24 * 3600


@given(st.floats())
def test_whatever_a_receiver_asks_the_wait_is_between_ours_and_a_minute(asked_s):
    assert 0.5 <= retry_delay_s(1, 0, asked_s) <= 60
