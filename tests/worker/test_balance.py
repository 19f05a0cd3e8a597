from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from crowdwatch.worker.balance import plan

names = st.integers(0, 40).map(str)
demands = st.dictionaries(names, st.sampled_from([0.5, 1, 2, 5]), min_size=1)
capacities = st.dictionaries(st.sampled_from("abcde"), st.floats(10, 400), min_size=1)


def settle(demands, capacities, holders):
    for _ in range(20):
        if not (changes := plan(demands, capacities, holders)):
            return holders
        holders = {camera: worker for camera, worker in (holders | changes).items() if worker}
    raise AssertionError("cameras keep moving")


@given(demands, capacities, st.dictionaries(names, st.sampled_from("abcdef")))
def test_one_plan_holds_every_camera_and_a_few_more_settle_fairly(demands, capacities, holders):
    first = {c: w for c, w in (holders | plan(demands, capacities, holders)).items() if w}
    assert first.keys() == demands.keys()
    assert set(first.values()) <= capacities.keys()
    loads = Counter()
    for camera, worker in settle(demands, capacities, holders).items():
        loads[worker] += demands[camera]
    fair = sum(demands.values()) / sum(capacities.values())
    slack = max(demands.values()) / min(capacities.values())
    assert all(loads[worker] / capacities[worker] <= 1.1 * (fair + slack) for worker in loads)


def test_cameras_are_shared_by_capacity():
    holders = settle(dict.fromkeys(map(str, range(40)), 2), {"cpu": 50, "gpu": 450}, {})
    assert Counter(holders.values()) == {"cpu": 4, "gpu": 36}


def test_a_newcomer_takes_its_share_and_nothing_else_moves():
    cameras = dict.fromkeys("123456", 2)
    holders = settle(cameras, {"a": 41, "b": 40}, {})
    assert list(plan(cameras, {"a": 41, "b": 40, "c": 38}, holders).values()) == ["c", "c"]


def test_with_no_workers_nobody_holds_a_camera():
    assert plan({"gate": 2}, {}, {"gate": "a"}) == {"gate": None}
