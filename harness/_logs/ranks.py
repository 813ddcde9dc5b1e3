"""Which rank an event belongs to, and which ranks the others waited for."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from harness._logs.events import Event
from harness._logs.facts import Facts
from harness._logs.launchers import Launchers

_LIST = r"(?P<ranks>(?:\d{1,6}, ?){0,2000}\d{1,6})"
_AWAITED = [
    re.compile(pattern)
    for pattern in (
        rf"Ranks? {_LIST} failed to pass monitoredBarrier",
        rf"\[(?P<own>\d{{1,6}})\] is setting up NCCL communicator and retrieving ncclUniqueId "
        rf"from \[{_LIST}\]",
        rf"missing[_ ]ranks[=:] ?[\[{{]{_LIST}[\]}}]",
        rf"\[{_LIST}\] finished collective #\d+, but didn't join",
    )
]
_SEQUENCE = re.compile(r"SeqNum=\d+, OpType=\w+")


class RanksInLog:
    def __init__(
        self, events: Sequence[Event], launchers: Launchers, facts: Facts, *, incomplete: bool
    ) -> None:
        self.stopped_pids = launchers.stopped_pids
        self._share_one_group = not launchers.subgroup_timed_out
        self._launchers = launchers
        self._incomplete = incomplete  # A rank that seems silent may be in the unread part.
        origins = {event.origin for event in events}
        nodes = {(each.place, each.task) for each in origins if each.local is not None}
        self._one_node = (
            facts.nodes == 1
            and not launchers.several_nodes
            and len(nodes - {("", None)}) <= 1
            and not any(task for _, task in nodes)
            and all(each.local in (None, each.rank) or each.rank is None for each in origins)
        )
        highest = max(self.of(events) or (0,))
        self.world_size = facts.world_size(highest)
        pids = {each.pid for each in origins if each.pid is not None} | self.stopped_pids
        self.are_several = highest > 0 or len(pids) > 1 or (self.world_size or 1) > 1

    def of_one(self, event: Event) -> int | None:
        origin = event.origin
        if origin.rank is not None:
            return origin.rank
        if origin.pid in self._launchers.rank_of_pid:
            return self._launchers.rank_of_pid[origin.pid]
        if event.role != "death" and (named := event.rank_in_message) is not None:
            return named
        if origin.local is not None:
            return origin.local if self._one_node else None
        return None if self._launchers.starts_ranks else origin.task

    def of(self, events: Iterable[Event]) -> tuple[int, ...] | None:
        return tuple(sorted({r for r in map(self.of_one, events) if r is not None})) or None

    def are_labelled(self, events: Iterable[Event]) -> bool:
        """Tell whether a label, not a message or a pid, gives any event's rank."""
        return any(self.of_one(event) in {*event.origin[:3]} - {None} for event in events)

    def _absent_from(self, victims: Sequence[Event]) -> tuple[int, ...] | None:
        """Return the ranks that the victims waited for, if most ranks are seen to wait."""
        waiting = self.of(victims)
        if not waiting or self._incomplete or not self._share_one_group:
            return None
        size = self.world_size or waiting[-1] + 1
        # Half of the ranks may be missing only because this is the log of one node of two.
        if size - len(waiting) >= len(waiting) and self.world_size != 2:
            return None
        return tuple(sorted(set(range(size)) - set(waiting))) or None

    def awaited_by(self, victims: Sequence[Event]) -> tuple[int, ...] | None:
        """Return the ranks that a message names, else those that are silent or out of step."""
        waiting = [victim for victim in victims if victim.role == victims[0].role]
        return (
            self._named(victims)
            or self._absent_from(victims)
            or self._absent_from(waiting)
            or self._out_of_step(waiting)
        )

    def _named(self, victims: Sequence[Event]) -> tuple[int, ...] | None:
        for victim in victims:
            message = " ".join(victim.message.split())  # A terminal may have wrapped it.
            for found in filter(None, (pattern.search(message) for pattern in _AWAITED)):
                own = found.groupdict().get("own")
                # A subgroup numbers its members anew. The writer's own number then differs.
                if own is None or self.of_one(victim) in (None, int(own)):
                    return tuple(sorted(set(map(int, found["ranks"].split(",")))))
        return None

    def _out_of_step(self, timeouts: Sequence[Event]) -> tuple[int, ...] | None:
        """Return the few ranks that timed out in another collective than the rest."""
        first_wait: dict[int, str] = {}
        for event in timeouts:
            rank, found = self.of_one(event), _SEQUENCE.search(event.message)
            if rank is not None and found:
                first_wait.setdefault(rank, found[0])
        groups = defaultdict(list)
        for rank, collective in sorted(first_wait.items()):
            groups[collective].append(rank)
        if len(groups) != 2 or not self._share_one_group:
            return None
        few, many = sorted(groups.values(), key=len)
        return tuple(few) if len(few) < len(many) else None
