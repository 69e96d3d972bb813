"""Weighing departures together: when a situation opens, grows, escalates and resolves.

Every decision goes by the rows' times. Evidence that comes late is put where its time belongs.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from bitspike.service.names import metric_of
from bitspike.situations.cases import Case
from bitspike.situations.evidence import Departure, total_weight
from bitspike.situations.identity import key_of
from bitspike.situations.links import CROWD, Links, spread
from bitspike.situations.thresholds import WARNING_SHARE
from bitspike.situations.verdicts import FalseAlarms
from bitspike_core.situations.departures import FIRST_ROWS

_CALM_SHARE = 0.4
_CLEARLY_MORE, _CLEARLY_LESS = 2.0, 0.6
_SAME_TROUBLE_SECONDS = 600.0
"""Harm that comes this soon after other harm in the same place is part of it."""


class Weight(NamedTuple):
    whole: float
    harm: float
    level: float
    """As a share of what pages."""
    harm_level: float


class Judge:
    def __init__(self, links: Links) -> None:
        self.links = links
        self.cases: dict[str, Case] = {}
        """The open ones, and those that late evidence may still reach."""
        self.open: dict[Case, None] = {}
        self.touched: dict[Case, None] = {}
        self.false_alarms = FalseAlarms([])
        self.now = 0.0

    def weigh(self, weighted: list[tuple[Departure, float]], time: float) -> Weight:
        """Against the thresholds of the job, among theirs, that makes the most of them."""
        by_job: dict[str, list[tuple[Departure, float]]] = {}
        for pair in weighted:
            if pair[1]:
                by_job.setdefault(pair[0].place.job, []).append(pair)
        whole = harm = 0.0
        level = harm_level = max((pair[1] for pair in weighted if pair[0].is_sure), default=0.0)
        for name, own in by_job.items():
            job, age = self.links.jobs[name], time - float(self.links.registry.jobs[name]["first"])
            # As of its start, or a fault that grows would push its own threshold up.
            began = min(departure.began for departure, _ in own)
            own_whole, own_harm = total_weight(own), total_weight(p for p in own if p[0].harm)
            level = max(level, own_whole / job.threshold.height(began, age, job.instances))
            harm_level = max(
                harm_level, own_harm / job.harm_threshold.height(began, age, job.instances)
            )
            whole, harm = max(whole, own_whole), max(harm, own_harm)
        return Weight(whole, harm, max(level, harm_level), harm_level)

    def _weigh_at(self, departures: Iterable[Departure], time: float) -> Weight:
        return self.weigh([(each, each.weight_at(time)) for each in departures], time)

    def consider(self, reported: list[Departure], time: float) -> None:
        """These have all been reported at this time."""
        judged: set[Departure] = set()
        for departure in reported:
            case = self.cases.get(departure.case or "")
            if case is not None:
                self._reopen(case, departure, time)
                if departure.resolution == "withdrawn":
                    self._withdraw(case, time)
            if departure.ended is not None or len(departure.weights) > 2 * FIRST_ROWS:
                self._learn_noise(departure, time)
            is_free = case is None or case.severity == "warning"
            is_due = not 0 <= time - departure.judged_at < departure.interval / 2
            if is_free and is_due and departure not in judged and departure.weight_at(time):
                group = self.links.group_of(departure, time)
                judged.update(group)
                # Or each of a thousand instances' rows would have the thousand weighed again.
                for each in group if len(group) > 2 * CROWD else ():
                    each.judged_at = time
                self._judge([each for each in group if each.size], departure, time)

    def _withdraw(self, case: Case, time: float) -> None:
        """An instance was late, not silent. The case stands only if the rest would have made it."""
        if any(each.is_sure and each.ended is None for each in reversed(case.members)):
            return
        rest = [each for each in case.members if each.resolution != "withdrawn"]
        level = self.weigh([(each, each.top_weight) for each in rest], time).level
        if level < (1.0 if case.severity == "critical" else WARNING_SHARE):
            for each in rest:
                each.case = None
            self.close(case, time, "withdrawn")

    def _learn_noise(self, departure: Departure, time: float) -> None:
        """Only once it is clear that this was not the start of a fault."""
        case, job = self.cases.get(departure.case or ""), self.links.jobs[departure.place.job]
        if departure.case is None or (case and case.severity == "warning" and not case.quieted_by):
            job.threshold.learn(time, departure.noise[0])
            job.harm_threshold.learn(time, departure.noise[1])

    def _reopen(self, case: Case, member: Departure, time: float) -> None:
        case.is_changed = True
        if case.resolved_at is None:
            return
        has_word_of_end = member.ended is not None and member.resolution != "stale"
        is_corrected = case.resolution == "stale" and has_word_of_end
        if is_corrected or (member.ended is None and self._is_needed(case, time)):
            case.resolved_at = case.resolution = case.calm_since = None
            case.timeline = [each for each in case.timeline if each.kind != "resolved"]
            self.open[case] = self.touched[case] = None

    def _is_needed(self, case: Case, time: float) -> bool:
        """A member counts in full for as long as it lasts."""
        lasting = [(each, each.top_weight) for each in case.members if each.ended is None]
        weight = self.weigh(lasting, time)
        if case.is_harmful:
            return weight.harm_level >= min(max(_CALM_SHARE * case.peak_harm, WARNING_SHARE), 1.0)
        return weight.whole >= _CALM_SHARE * case.peak

    def _judge(self, group: list[Departure], seed: Departure, time: float) -> None:
        ids = {each.case: None for each in group if each.is_marked or each is seed}
        known = [self.cases[id] for id in ids if id in self.cases]
        known = [case for case in known if case.covers(time)]
        free = [each for each in group if each.case not in self.cases]
        critical = [case for case in known if case.severity == "critical"]
        paging = min(critical, key=lambda case: (not case.told, case.escalated_at), default=None)
        weight = self._weigh_at(group, time)
        paging = paging or self._already_paging(group, seed, weight, time)
        if paging is None:
            self._note_noise(group, time)
        if paging is None and not known and weight.level < WARNING_SHARE:
            return
        case = paging or min(known, key=lambda case: case.opened_at, default=None)
        case = case or self._open(seed, time)
        for other in known:
            # Late rows may show that two were one fault before the second of them paged.
            is_early = time < max(other.escalated_at or 0.0, case.escalated_at or 0.0)
            if other is not case and (other.severity == "warning" or is_early):
                free += other.members
                self._resolve(other, time, "merged")
        if free:
            case.admit(free)
            self._reopen(case, seed, time)
        if len(case.members) <= 2 * len(group) + CROWD:  # Otherwise `settle` soon does it.
            self._reweigh(case, time)
        if case.severity == "warning" and weight.level >= 1.0:
            self._escalate(case, group, time)

    def _escalate(self, case: Case, group: list[Departure], time: float) -> None:
        excused, like = self.false_alarms.excused(group)
        if self._weigh_at((each for each in group if each not in excused), time).level >= 1.0:
            case.severity, case.escalated_at, case.quieted_by = "critical", time, None
            case.is_wide = self.links.is_wide(max(group, key=lambda each: each.top_weight), time)
            for job in {each.place.job for each in group}:
                for threshold in (
                    self.links.jobs[job].threshold,
                    self.links.jobs[job].harm_threshold,
                ):
                    threshold.unlearn(min(each.began for each in group))
            self.touched[case] = None
        elif case.quieted_by is None:
            case.quieted_by, self.touched[case] = like, None

    def _note_noise(self, group: list[Departure], time: float) -> None:
        for job in {each.place.job for each in group}:
            own = [each for each in group if each.place.job == job]
            whole, harm, *_ = self._weigh_at((each for each in own if not each.is_sure), time)
            for each in own:
                each.noise = max(each.noise[0], whole), max(each.noise[1], harm)

    def _already_paging(
        self, group: list[Departure], seed: Departure, weight: Weight, time: float
    ) -> Case | None:
        """A situation that began earlier, of which this group is only more."""
        if not seed.harm and weight.level < WARNING_SHARE:
            return None
        is_wide, is_harmful = self.links.is_wide(seed, time), weight.harm_level >= WARNING_SHARE
        main = max(group, key=lambda each: each.weight_at(time))
        for case in self.open:
            if case.severity != "critical" or time < case.opened_at:
                continue
            marked = [each for each in case.members if each.is_marked]
            if weight.level >= WARNING_SHARE and any(_is_twin(each, main) for each in marked):
                return case
            near = [each for each in marked if each.place.job == seed.place.job]
            if not near:
                continue
            kin = [each for each in near if each.kin == seed.kin and each.harm == seed.harm]
            if seed.harm and case.is_harmful and any(_spreads(each, seed) for each in kin):
                return case
            is_soon = _is_soon(seed, case.opened_at)
            if weight.level < (WARNING_SHARE if is_soon else 1.0):
                continue
            is_less = weight.whole < (_CLEARLY_MORE if is_soon else _CLEARLY_LESS) * case.peak
            is_here = case.is_wide or (not is_wide and any(e.place == seed.place for e in near))
            is_alike = is_soon and is_wide == case.is_wide
            if is_here and (is_alike if is_harmful else is_less):
                return case
        return None

    def _open(self, seed: Departure, time: float) -> Case:
        id = f"{key_of(seed.stream, seed.index, seed.began, time):016x}"
        case = Case(
            id=id, job=seed.place.job, interval=seed.interval, opened_at=time, detected_at=self.now
        )
        self.cases[id] = case
        self.open[case] = self.touched[case] = None
        return case

    def _reweigh(self, case: Case, time: float) -> None:
        case.tidy()
        weight = self._weigh_at(case.members, time)
        case.peak, case.weighed_at = max(case.peak, weight.whole), max(case.weighed_at, time)
        case.peak_harm = max(case.peak_harm, weight.harm_level)
        case.is_harmful |= weight.harm_level >= max(min(weight.level, 1.0), WARNING_SHARE)

    def settle(self, clocks: dict[str, float], until: float = math.inf) -> None:
        """Bring the open cases up to their jobs' times, or only until an earlier one."""
        is_last = until == math.inf
        for case in [*self.open]:
            if (time := min(clocks[case.job], until)) < case.opened_at:
                continue
            if case.is_changed and (is_last or time >= case.weighed_at + case.interval / 2):
                self._reweigh(case, time)
                case.is_changed = False
                if self._is_needed(case, time):
                    case.calm_since = None
                elif case.calm_since is None:
                    case.calm_since = max([each.ended or case.opened_at for each in case.members])
                grown, since = len(case.members) - case.shown[0], time - case.shown[1]
                if grown > 0 and (is_last or since >= spread(case.members[0])):
                    self.touched[case] = None
            if case.calm_since is not None and time >= case.calm_since + case.hold:
                ended = [each for each in case.members if each.ended is not None]
                main = max(ended, key=lambda each: (each.top_weight, each.bits), default=None)
                resolution = main.resolution if main else "new_normal"
                self._resolve(case, case.calm_since + case.hold, resolution)

    def lose(self, deleted: list[Departure], clocks: dict[str, float]) -> None:
        """Their streams are gone, so no later row may come to end the wait."""
        ids = {each.case for each in deleted}
        for case in [case for case in self.open if case.id in ids]:
            if not self._is_needed(case, clocks[case.job]):
                self.close(case, clocks[case.job], "deleted")

    def _resolve(self, case: Case, time: float, resolution: str) -> None:
        case.resolved_at, case.resolution = time, resolution
        self.open.pop(case, None)
        self.touched[case] = None

    def close(self, case: Case, time: float, resolution: str) -> None:
        """From outside: its rows have stopped, or it should never have opened."""
        self._resolve(case, max(time, case.opened_at), resolution)


def _is_soon(departure: Departure, after: float) -> bool:
    return departure.began - after < max(_SAME_TROUBLE_SECONDS, FIRST_ROWS * departure.interval)


def _is_twin(one: Departure, other: Departure) -> bool:
    """The same metric of a job, moving the same way at the same time."""
    return (
        (one.place.job, one.harm) == (other.place.job, other.harm)
        and (one.level > one.usual) == (other.level > other.usual)
        and abs(one.began - other.began) <= spread(one)
        and metric_of(one.stream) == metric_of(other.stream)
    )


def _spreads(earlier: Departure, later: Departure) -> bool:
    """For the same harm to the same kin: it is back, or has reached a sibling or a replacement."""
    return _is_soon(later, earlier.began) or later.is_born or later.place == earlier.place
