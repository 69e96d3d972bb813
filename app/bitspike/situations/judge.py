"""Weighing departures together: when a situation opens, grows, escalates and resolves.

Every decision goes by the rows' times. Evidence that comes late is put where its time belongs.
"""

from collections.abc import Iterable
from typing import NamedTuple

from bitspike.situations.bars import WARNING_SHARE
from bitspike.situations.cases import Case
from bitspike.situations.evidence import Departure, total_weight
from bitspike.situations.identity import key_of
from bitspike.situations.links import Links, harms, spread
from bitspike.situations.verdicts import FalseAlarms
from bitspike_core.situations.departures import FIRST_ROWS

_CALM_SHARE = 0.4
_CLEARLY_MORE = 2.0
_SAME_TROUBLE_SECONDS = 900.0
"""Harm that comes this soon after other harm in the same place is part of it."""


class Weight(NamedTuple):
    whole: float
    harm: float
    level: float
    """As a share of what pages."""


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
        """Against the bars of the job, among theirs, that makes the most of them."""
        by_job: dict[str, list[tuple[Departure, float]]] = {}
        for pair in weighted:
            if pair[1]:
                by_job.setdefault(pair[0].place.job, []).append(pair)
        whole = harm = 0.0
        levels = [weight for departure, weight in weighted if departure.is_sure]
        for name, own in by_job.items():
            job, age = self.links.jobs[name], time - float(self.links.roster.jobs[name]["first"])
            weights = total_weight(own), total_weight(pair for pair in own if pair[0].harm)
            bars = [bar.height(time, age, job.instances) for bar in (job.bar, job.harm_bar)]
            levels += [weight / bar for weight, bar in zip(weights, bars, strict=True)]
            whole, harm = max(whole, weights[0]), max(harm, weights[1])
        return Weight(whole, harm, max(levels, default=0.0))

    def _weigh_at(self, departures: Iterable[Departure], time: float) -> Weight:
        return self.weigh([(each, each.weight_at(time)) for each in departures], time)

    def consider(self, reported: list[Departure], time: float) -> None:
        """These have all been reported at this time."""
        judged: set[Departure] = set()
        for departure in reported:
            case = self.cases.get(departure.case or "")
            if case is not None:
                self._reopen(case, departure, time)
            if departure.ended is not None or len(departure.weights) > 2 * FIRST_ROWS:
                self._learn_noise(departure, time)
            is_free = case is None or (case.severity == "warning" and not case.quieted_by)
            if is_free and departure not in judged and departure.weight_at(time):
                group = self.links.group_of(departure, time)
                judged.update(group)
                self._judge([each for each in group if each.size], departure, time)

    def _learn_noise(self, departure: Departure, time: float) -> None:
        """Only once it is clear that this was not the start of a fault."""
        case, job = self.cases.get(departure.case or ""), self.links.jobs[departure.place.job]
        if departure.case is None or (case and case.severity == "warning" and not case.quieted_by):
            job.bar.learn(time, departure.noise[0])
            job.harm_bar.learn(time, departure.noise[1])

    def _reopen(self, case: Case, member: Departure, time: float) -> None:
        case.is_changed = True
        if case.resolved_at is not None and member.ended is None and self._is_needed(case, time):
            case.resolved_at = case.resolution = case.calm_since = None
            case.timeline = [each for each in case.timeline if each.kind != "resolved"]
            self.open[case] = self.touched[case] = None

    def _is_needed(self, case: Case, time: float) -> bool:
        """A member counts in full for as long as it lasts."""
        lasting = [(each, each.top_weight) for each in case.members if each.ended is None]
        return self.weigh(lasting, time).level >= _CALM_SHARE * case.peak_level

    def _judge(self, group: list[Departure], seed: Departure, time: float) -> None:
        known = [self.cases[id] for id in {each.case: None for each in group} if id in self.cases]
        known = [case for case in known if case.covers(time)]
        free = [each for each in group if each.case not in self.cases]
        paging = next((case for case in known if case.severity == "critical"), None)
        weight = self._weigh_at(group, time)
        paging = paging or self._already_paging(group, seed, weight, time)
        if paging is None:
            self._note_noise(group, time)
        if paging is None and not known and weight.level < WARNING_SHARE:
            return
        case = paging or min(known, key=lambda case: case.opened_at, default=None)
        case = case or self._open(seed, time)
        for other in known:
            if other is not case and other.severity == "warning":
                free += other.members
                self._resolve(other, time, "merged")
        if free:
            case.admit(free)
            self._reopen(case, seed, time)
        self._reweigh(case, time)

    def _note_noise(self, group: list[Departure], time: float) -> None:
        for job in {each.place.job for each in group}:
            own = [each for each in group if each.place.job == job]
            whole, harm, _ = self._weigh_at((each for each in own if not each.is_sure), time)
            for each in own:
                each.noise = max(each.noise[0], whole), max(each.noise[1], harm)

    def _already_paging(
        self, group: list[Departure], seed: Departure, weight: Weight, time: float
    ) -> Case | None:
        """A situation that began earlier, of which this group is only more."""
        is_wide, own_harms = self.links.is_wide(seed, time), harms(group)
        for case in self.open:
            if case.severity != "critical" or time < case.opened_at:
                continue
            near = [each for each in case.members if each.place.job == seed.place.job]
            is_recent = any(seed.began - each.began < _SAME_TROUBLE_SECONDS for each in near)
            kin = [each for each in near if each.kin == seed.kin and each.harm == seed.harm]
            if seed.harm and kin:
                places = {each.place.instance for each in kin}
                if is_recent or seed.is_born or seed.place.instance in places:
                    return case
            if weight.level < WARNING_SHARE or weight.whole >= _CLEARLY_MORE * case.peak:
                continue
            widths = {each.kin: each for each in near if each.is_active_at(time)}.values()
            case_is_wide = any(self.links.is_wide(each, time) for each in widths)
            is_here = any(each.place == seed.place for each in near)
            is_alike = is_wide == case_is_wide and is_recent and harms(near)
            if (case_is_wide or (is_here and not is_wide)) and (is_alike or not own_harms):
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
        weight = self._weigh_at(case.members, time)
        case.peak, case.weighed_at = max(case.peak, weight.whole), max(case.weighed_at, time)
        case.peak_level = min(max(case.peak_level, weight.level), 1.0)
        if case.severity == "warning" and weight.level >= 1.0:
            excused, like = self.false_alarms.excused(case.members)
            rest = [each for each in case.members if each not in excused]
            quieted_by = like if self._weigh_at(rest, time).level < 1.0 else None
            if quieted_by is None:
                case.severity, case.escalated_at = "critical", time
            if quieted_by is None or case.quieted_by is None:
                case.quieted_by, self.touched[case] = quieted_by, None

    def settle(self, clocks: dict[str, float], is_last: bool) -> None:
        """Bring the open cases of these jobs up to these times."""
        for case in [*self.open]:
            if (time := clocks.get(case.job)) is None or time < case.opened_at:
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

    def _resolve(self, case: Case, time: float, resolution: str) -> None:
        case.resolved_at, case.resolution = time, resolution
        self.open.pop(case, None)
        self.touched[case] = None

    def close(self, case: Case, time: float, resolution: str) -> None:
        """From outside: its rows have stopped, or it should never have opened."""
        self._resolve(case, max(time, case.opened_at), resolution)
