"""What a patient's text says of change that was measured between the scans."""

from __future__ import annotations

from collections.abc import Iterator

from homolog.core.analysis.patient.result import Patient
from homolog.core.base.errors import listed

FLOOR = "at least that of four people scanned twice, OASIS"
# Less of a drift, in %, or of a widening is not worth a sentence.
NOTABLE_DRIFT = 1.0
NOTABLE_WIDENING = 1.5


def noise_line(patient: Patient) -> str:
    if patient.scan_evidence is None:
        return f"The noise is {patient.noise}."
    line = (
        f"The volumes' change was measured between the scans. Its noise is set by how well they agree, and is {FLOOR}."
    )
    return f"{line} That of labels and regions is {patient.noise}."


def caveats(patient: Patient) -> Iterator[str]:
    if (evidence := patient.scan_evidence) is None:
        return
    size = f"{abs(evidence.drift):.1f}% {'larger' if evidence.drift > 0 else 'smaller'} by volume in the last scan"
    if abs(evidence.drift) >= NOTABLE_DRIFT:
        if evidence.corrected:
            yield (
                f"The skull is {size}. That was taken as the scanner's drift, and removed from every change. "
                "If the head may have grown, give the visits as ages."
            )
        elif evidence.by_skull:
            yield f"The skull is {size}. That may be growth or the scanner's drift, so the limits are wider."
        else:
            yield f"The whole brain is {size}. No skull shows whether the scanner has drifted, so the limits are wider."
    if evidence.differs_in:
        yield f"By their headers, the scans were not made with one {evidence.differs_in}, so the limits are wider."
    if evidence.widening >= NOTABLE_WIDENING:
        yield (
            f"The scans are coarser or less alike than rescans, so the limits are about {evidence.widening:.1f} times "
            "as wide. Another scanner or sequence, movement or a contrast agent does that."
        )
    by_labels = [side.name.text for side in patient.structures if side.change and not side.change.between_scans]
    if by_labels:
        yield f"The scans could not be followed in the {listed(by_labels, 16)}. There the change is that of the labels."


def methods(patient: Patient) -> str:
    return (
        "The scans were aligned in the space half way between them, corrected for scale by the skull where it shows, "
        "and registered on their local contrast by a stationary velocity field whose prior leaves each structure's "
        "volume free. One outline was carried to each visit. The log volume and that of both sides' sum were held "
        f"against a noise that grows with the registration's residuals and is {FLOOR}, and each region's mean movement "
        f"against that of labels ({patient.noise}), with Bonferroni's correction over the whole brain at 5%. "
    )
