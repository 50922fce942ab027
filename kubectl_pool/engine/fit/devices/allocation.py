"""Searches the devices of one node for a set that meets some claims."""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from kubectl_pool.core.versions import Version
from kubectl_pool.engine.resources.claims import Claim, Request
from kubectl_pool.engine.resources.device_classes import DeviceClasses, Selection
from kubectl_pool.engine.resources.devices import Device

MOST_DEVICES_OF_A_CLAIM = 32
_MOST_STEPS = 20_000


class Pick(NamedTuple):
    """A device that is chosen for a request of the claim with that index."""

    claim: int
    request: Request
    device: Device


class Outcome(NamedTuple):
    """What the scheduler's search comes to on one node. With no field set, the claims can't be met."""

    picks: Sequence[Pick] | None = None
    unknown: str | None = None
    """Why we can't tell."""
    error: str | None = None
    """Why the search ends with an error, which makes the scheduler give up on the pod for every node."""
    is_error_certain: bool = False
    """Whether it does so in whatever order the scheduler tries the devices."""


class _TooManyStepsError(Exception):
    """The search has been given up."""


class Allocation:
    """One search. Every class that the claims name must exist."""

    def __init__(
        self,
        claims: Sequence[Claim],
        devices: Sequence[Device],
        taken: Container[Device],
        classes: DeviceClasses,
        version: Version,
    ) -> None:
        self._claims, self._taken, self._on_node = claims, taken, devices
        self._usable = [
            each for each in devices if not (each.faults.is_incomplete and version.skips_incomplete_device_pools)
        ]
        self._selections: dict[Request, Selection] = {
            each: classes.selection(each.device_class, each.selectors)
            for claim in claims
            for each in claim.alternatives
        }
        self._requests = [(index, request) for index, claim in enumerate(claims) for request in claim.requests]
        self._steps = 0
        self._clash: Outcome | None = None

    def outcome(self) -> Outcome:
        if (error := self._error()) and error.is_error_certain:
            return error
        if unknown := next(self._unevaluated(), None):
            return Outcome(unknown=unknown)
        try:
            picks = self._search(0, [])
        except _TooManyStepsError:
            return Outcome(unknown="its claims can be met in too many ways to try")
        if error := error or self._clash:
            return error._replace(picks=None if error.is_error_certain else picks)
        return Outcome(picks) if picks is not None else Outcome(unknown=next(self._passed_over(), None))

    def _matching(self, request: Request) -> list[Device]:
        return [each for each in self._usable if each in self._selections[request].matching]

    def _is_free(self, request: Request, device: Device) -> bool:
        return request.is_admin or device not in self._taken

    def _error(self) -> Outcome | None:
        """Returns an error that the scheduler meets, or may meet, before or while it searches."""
        for claim in self._claims:
            for request in (each for each in claim.alternatives if each.count_or_all is None):
                if failure := next(filter(None, map(self._selections[request].failures.get, self._on_node)), None):
                    return Outcome(error=f"its selector {failure}", is_error_certain=True)
            fewest = sum(min(one.count_or_all or len(self._matching(one)) for one in each) for each in claim.requests)
            if fewest > MOST_DEVICES_OF_A_CLAIM:
                text = f"its claim {claim.name_in_pod} would have over {MOST_DEVICES_OF_A_CLAIM} devices"
                return Outcome(error=text, is_error_certain=True)
        wants_all = any(each.count_or_all is None for each in self._selections)
        for device in self._on_node:
            if device.faults.has_duplicates:
                return Outcome(error=f"the driver {device.id.driver} publishes a device twice")
            if wants_all and any(device.faults):
                return Outcome(error=f"it asks for all devices, and it may not see all of those of {device.id.driver}")
        return next(filter(None, map(self._selector_error, self._selections)), None)

    def _selector_error(self, request: Request) -> Outcome | None:
        """A selector is tried on the free devices in turn, so it fails unless enough that match come first.

        The order of the devices in one slice is fixed, and that of the slices is not.
        """
        selection = self._selections[request]
        free = [each for each in self._usable if self._is_free(request, each)] if selection.failures else []
        if (failing := next((each for each in free if each in selection.failures), None)) is None:
            return None
        after = {each for each in free[free.index(failing) :] if each.slice_name == failing.slice_name}
        may_come_first = sum(each in selection.matching and each not in after for each in free)
        is_certain = request == self._requests[0][1][0] and may_come_first < (request.count_or_all or 0)
        return Outcome(error=f"its selector {selection.failures[failing]}", is_error_certain=is_certain)

    def _unevaluated(self) -> Iterator[str]:
        """Yields what keeps us from searching at all."""
        for request, selection in self._selections.items():
            if selection.not_modelled and self._matching(request):
                yield selection.not_modelled
            if request.count_or_all is None:
                yield from map(_not_modelled, (each for each in self._matching(request) if each.why_not_modelled))

    def _passed_over(self) -> Iterator[str]:
        """Yields the devices that the search has left aside, and that the scheduler may use."""
        for request in self._selections:
            for device in self._matching(request):
                if device.why_not_modelled and (device.why_uncountable or self._is_free(request, device)):
                    yield _not_modelled(device)

    def _search(self, position: int, picks: list[Pick]) -> list[Pick] | None:
        """Meets the requests from that position on, beside what is picked."""
        if position == len(self._requests):
            return picks
        claim, alternatives = self._requests[position]
        for request in alternatives:
            for more in self._ways_to_meet(claim, request, picks):
                if (found := self._search(position + 1, more)) is not None:
                    return found
        return None

    def _ways_to_meet(self, claim: int, request: Request, picks: list[Pick]) -> Iterator[list[Pick]]:
        matching = [each for each in self._matching(request) if not each.why_not_modelled]
        picked = {each.device for each in picks if each.claim == claim or not request.is_admin}
        free = [Pick(claim, request, each) for each in matching if self._is_free(request, each) and each not in picked]
        count = request.count_or_all or len(matching)
        if not count or count + sum(each.claim == claim for each in picks) > MOST_DEVICES_OF_A_CLAIM:
            return
        if request.count_or_all is not None:
            yield from self._choices(free, count, picks)
            return
        chosen = picks.copy()
        for device in matching:
            if (pick := Pick(claim, request, device)) not in free:
                return
            if not self._keeps_constraints(pick, chosen):
                text = f"its claim {self._claims[claim].name_in_pod} asks for all devices, which break its constraint"
                self._clash = self._clash or Outcome(
                    error=text, is_error_certain=not picks and self._is_in_order(matching)
                )
                return
            chosen.append(pick)
        yield chosen

    def _is_in_order(self, devices: Sequence[Device]) -> bool:
        return len({each.slice_name for each in devices}) == 1

    def _choices(self, free: Sequence[Pick], count: int, picks: list[Pick]) -> Iterator[list[Pick]]:
        """Yields the picks with each set of so many more. Of devices that are alike, only the first is tried."""
        if count == 0:
            yield picks
            return
        tried = []
        for index, pick in enumerate(free[: max(len(free) - count + 1, 0)]):
            if (likeness := self._likeness(pick.device)) not in tried and self._keeps_constraints(pick, picks):
                tried.append(likeness)
                self._steps += 1
                if self._steps > _MOST_STEPS:
                    raise _TooManyStepsError
                yield from self._choices(free[index + 1 :], count - 1, [*picks, pick])

    def _likeness(self, device: Device) -> list[object]:
        names = (each["matchAttribute"] for claim in self._claims for each in claim.constraints)
        selected = (device in each.matching for each in self._selections.values())
        return [device in self._taken, *selected, *map(device.attribute, names)]

    def _keeps_constraints(self, pick: Pick, picks: Sequence[Pick]) -> bool:
        for constraint in self._claims[pick.claim].constraints:
            names, attribute = constraint.get("requests"), constraint["matchAttribute"]
            bound = [
                each.device for each in (*picks, pick) if each.claim == pick.claim and _is_among(each.request, names)
            ]
            if _is_among(pick.request, names):
                value = pick.device.attribute(attribute)
                if value is None or value != bound[0].attribute(attribute):
                    return False
        return True


def _is_among(request: Request, names: Sequence[str] | None) -> bool:
    """A constraint that names no request is about all of them."""
    return not names or request.name in names or request.name.partition("/")[0] in names


def _not_modelled(device: Device) -> str:
    return f"a device of {device.id.driver} {device.why_not_modelled}, which is not modelled"
