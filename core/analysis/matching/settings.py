"""What the user can choose about a match."""

from __future__ import annotations

from dataclasses import dataclass

from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.base.options import option, options_of
from homolog.core.clustering.settings import ClusteringSettings
from homolog.core.registration.settings import RegistrationSettings

DEFAULT_NOISE = Repeatability()


@dataclass(frozen=True, kw_only=True)
class Settings(ClusteringSettings, RegistrationSettings):
    repeatability: Repeatability = option(
        DEFAULT_NOISE,
        "Noise",
        "The noise that change is judged against: the RMS difference of rescans in mm, or an estimate from rescans.",
    )

    def registers_as(self, other: RegistrationSettings) -> bool:
        return all(getattr(self, name) == getattr(other, name) for name in options_of(RegistrationSettings))
