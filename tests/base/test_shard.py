"""How `--shard I/N` is read, and how it divides the repros."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness._base.errors import UsageError
from harness._base.shard import Shard, all_shards


@given(
    st.sets(st.integers().map(str), max_size=40),
    st.integers(1, 9),
    st.randoms(use_true_random=True),
)
def test_shards_are_even_and_cover_each_repro_once_in_any_order(names, total, random):
    shards = [shard.of(random.sample(sorted(names), len(names))) for shard in all_shards(total)]
    assert sorted(name for shard in shards for name in shard) == sorted(names)
    for place, name in enumerate(sorted(names)):
        assert name in shards[Shard.holding(place, total).number - 1]
    assert max(map(len, shards)) - min(map(len, shards)) <= 1


@pytest.mark.parametrize("text", ["", "1", "0/1", "3/2", "1/0", "-1/2", "1/2/3", "9" * 5000 + "/9"])
def test_an_impossible_shard(text):
    with pytest.raises(UsageError, match="write I/N"):
        Shard.parse(text)
