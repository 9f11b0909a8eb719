"""The scanner and the sequence of a scan, as far as its DICOM header or its BIDS sidecar tells."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

# A scanner varies its timing by less than this share from one day to the next.
SAME_SETTING = 0.1
LONGEST_NAME = 64


@dataclass(frozen=True)
class Acquisition:
    """What is not known is None. Times are in ms. The `device` is a digest, as a serial number would name the site."""

    model: str | None = None
    device: str | None = None
    tesla: float | None = None
    flip_angle: float | None = None
    echo_time: float | None = None
    inversion_time: float | None = None
    # The maker and the model as the header spells them, for the report.
    scanner: str | None = None

    @classmethod
    def of(cls, fields: Mapping[str, Any], *, milliseconds: float = 1) -> Acquisition:
        """By DICOM's keywords or BIDS's keys, whose unit of time is so many `milliseconds`."""
        model = fields.get("ManufacturerModelName") or fields.get("ManufacturersModelName")
        maker = str(fields.get("Manufacturer") or "").split()[:1]
        serial = _letters(fields.get("DeviceSerialNumber"))
        return cls(
            model=_letters(model),
            device=serial and hashlib.sha256(serial.encode()).hexdigest()[:3],
            tesla=_positive(fields.get("MagneticFieldStrength")),
            flip_angle=_positive(fields.get("FlipAngle")),
            echo_time=_positive(fields.get("EchoTime"), milliseconds),
            inversion_time=_positive(fields.get("InversionTime"), milliseconds),
            scanner=" ".join([*maker, *str(model or "").split()])[:LONGEST_NAME] or None,
        )

    @property
    def title(self) -> str:
        """Such as "Philips Achieva, 3 T". Nothing if neither is known."""
        return ", ".join(filter(None, [self.scanner, f"{self.tesla:.2g} T" if self.tesla else ""]))

    def differs_in(self, other: Acquisition) -> str:
        """It is "scanner", or else "sequence", or nothing that is known of both."""
        names = (self.model, other.model), (self.device, other.device)
        if any(ours and theirs and ours != theirs for ours, theirs in names) or _differ(self.tesla, other.tesla):
            return "scanner"
        settings = ("flip_angle", "echo_time", "inversion_time")
        return "sequence" if any(_differ(getattr(self, name), getattr(other, name)) for name in settings) else ""


def _letters(text: object) -> str | None:
    """Converters change case, spaces and underscores."""
    return "".join(filter(str.isalnum, str(text or "").casefold())) or None


def _positive(value: object, factor: float = 1) -> float | None:
    return factor * float(value) if isinstance(value, Real) and float(value) > 0 else None


def _differ(ours: float | None, theirs: float | None) -> bool:
    return ours is not None and theirs is not None and not math.isclose(ours, theirs, rel_tol=SAME_SETTING)
