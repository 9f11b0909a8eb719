"""What the user can choose about registration."""

from __future__ import annotations

from dataclasses import dataclass

from homolog.core.base.options import Seeded, option

ROUTES = {"auto": "Automatic", "smooth": "Smooth", "articulated": "Bent"}


@dataclass(frozen=True, kw_only=True)
class RegistrationSettings(Seeded):
    mirror: bool | None = option(
        None,
        "Mirror the other shapes",
        "Reflect every shape that is not known to be on the reference's side. Left unset, it is asked for when a "
        "left structure meets a right one.",
    )
    route: str = option(
        "auto",
        "Route",
        "A smooth warp, or an articulated fit for shapes that bend at joints. By default the fit decides.",
        choices=ROUTES,
    )
