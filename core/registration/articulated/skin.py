"""What a search takes the surface to do at a joint. No one guess suits every shape, so the searches take turns."""

from __future__ import annotations

from typing import NamedTuple


class Skin(NamedTuple):
    """A path may grow by the share `stretch` at no cost, and shorten by the share `shrink`.

    Neighbouring patches are torn apart once they disagree by much more than `tear_gap`. That costs `tear_cost`,
    however wide the gap.
    """

    stretch: float
    shrink: float
    tear_gap: float
    tear_cost: float


# Keeps its lengths, which tells one limb from the next, and tears easily, which lets glued parts come apart.
BRITTLE = Skin(stretch=0.1, shrink=0.0, tear_gap=0.05, tear_cost=0.35)
# Lets a limb unfold or a trunk curl, and holds together.
ELASTIC = Skin(stretch=0.6, shrink=0.3, tear_gap=0.15, tear_cost=1.5)
