"""A factory's file in services/: its lines, its inspection machines and its grading limits."""

from ipaddress import ip_address
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from pickglass.config.strict import Strict, unknown
from pickglass.errors import PickglassError

MmPerPixel = Annotated[float, Field(ge=0.001, le=100)]
# It becomes part of a systemd unit's name and of a Compose service's.
UnitName = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,47}$")]


class Grading(Strict):
    """The buyer's options in the four-point system."""

    units: Literal["metric", "imperial"] = "metric"
    # Per 100 m², or per 100 yd² in imperial units. None is 40 per 100 yd², in either.
    limit: NonNegativeFloat | None = None
    holes: Literal["by_size", "always_4"] = "by_size"
    hole_classes: tuple[str, ...] = ("hole",)
    seam_classes: tuple[str, ...] = ("seam",)
    selvedge_mm: NonNegativeFloat = 0
    min_width_mm: PositiveFloat | None = None
    max_running_m: PositiveFloat | None = None
    max_uninspected_m: NonNegativeFloat = 0

    def overlaid(self, other: "Grading") -> "Grading":
        """These settings, but for those that the other states."""
        changes = other.model_dump(exclude_unset=True)
        if changes.get("units", self.units) != self.units:
            # A limit in one unit must not be read in the other.
            changes.setdefault("limit", None)
        return self.model_copy(update=changes)


class Camera(Strict):
    # Across the roll, and along it too unless that is given.
    mm_per_pixel: MmPerPixel
    mm_per_pixel_along: MmPerPixel | None = None
    # The rows that a frame shares with the one before.
    overlap_px: Annotated[int, Field(ge=0, le=1 << 20)] = 0

    @property
    def along(self) -> float:
        return self.mm_per_pixel_along or self.mm_per_pixel


class Machine(Strict):
    host: Annotated[str, AfterValidator(lambda host: str(ip_address(host)))] = "127.0.0.1"
    port: Annotated[int, Field(ge=1, le=65535)] = 3000
    camera: Camera

    @property
    def on_loopback(self) -> bool:
        return ip_address(self.host).is_loopback


class Storage(Strict):
    max_frames_mb: PositiveFloat = 2000
    keep_rolls_days: Annotated[int, Field(ge=1, le=36500)] = 730


class FactoryLine(Strict):
    # A version in the registry for a role, in place of its champion.
    pin: dict[Literal["finder", "classifier"], PositiveInt] = Field(default_factory=dict)
    grading: Grading = Grading()

    @model_validator(mode="before")
    @classmethod
    def _may_be_bare(cls, given: Any) -> Any:
        return {} if given is None else given


class Factory(Strict):
    lines: dict[str, FactoryLine] = Field(min_length=1)
    machines: dict[UnitName, Machine] = Field(min_length=1)
    grading: Grading = Grading()
    storage: Storage = Storage()

    @model_validator(mode="after")
    def _addresses_differ(self) -> Self:
        taken: dict[tuple[str, int], str] = {}
        for name, machine in self.machines.items():
            first = taken.setdefault((machine.host, machine.port), name)
            if first != name and not ip_address(machine.host).is_unspecified:
                raise ValueError(f"machines '{first}' and '{name}' have the same host and port")
        return self

    def grading_of(self, line: str) -> Grading:
        return self.grading.overlaid(self.lines[line].grading)

    def machine(self, name: str) -> Machine:
        if name not in self.machines:
            raise PickglassError(unknown("machine", name, list(self.machines)))
        return self.machines[name]
