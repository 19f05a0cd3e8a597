import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from crowdwatch.store.database import Fence
from crowdwatch.store.observations import decode, encode
from tests.support.loops import observation


@given(st.integers(0, 300), st.booleans(), st.text(), st.floats(0, 1e9))
def test_an_observation_comes_back_exactly(people, moving, detail, time_s):
    flow = np.full((people, 2), [np.nan, 0.25], np.float32) if moving else None
    seen = observation(people, time_s, flow=flow, detail=detail, min_head_px=np.float32(4))
    np.testing.assert_equal(vars(decode(encode(seen))), vars(seen))


def test_a_worker_without_its_lease_writes_nothing(store):
    lost = Fence(("GET", "lease"), "mine")
    assert not store.observations.publish("gate", observation(1), lost)
    assert not store.frames.put("gate", b"jpeg", observation(1), lost)
    assert (store.observations.backlog(), store.frames.get("gate")) == (0, None)
