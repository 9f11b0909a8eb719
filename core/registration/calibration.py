"""The fitted constants of radius and pose. `benchmarks/calibrate.py` makes the record, and validates it."""

from __future__ import annotations

import json
from importlib.resources import files

RECORD = (files("homolog.resources") / "calibration.json").read_text("utf-8")
# For each sign of sliding, the variance along one axis of the surface that a unit of it adds.
RADIUS_WEIGHTS: dict[str, float] = json.loads(RECORD)["radius"]
# For each cost of a pose, how far its log-odds fall with the logarithm of that cost.
POSE_WEIGHTS: dict[str, float] = json.loads(RECORD)["pose"]
