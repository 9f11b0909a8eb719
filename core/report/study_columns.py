"""What the less obvious columns of a study's export mean. They go into its summary, so that they travel with it."""

DEFINITIONS = {
    "volume_percent": "The effect on volume in %, as `contrast` says. Of rates, it is their difference.",
    "effect": "The effect at a vertex as `contrast` says: in mm outward or thicker, or as a log ratio of area.",
    "holds": "The share of the matches' posterior draws in which this vertex stays significant.",
    "spread": "The SD in mm of the subjects' surfaces along the normal, before any model.",
    "survives_draws": "The share of the matches' posterior draws in which any of this cluster stays significant.",
    "survives_leaving_out": "The share of the people without whom any of this cluster stays significant.",
    "fragile": "Whether the cluster survives under half of the draws, or the loss of under half of the people.",
    "distance_mm": "The RMS distance of a subject's surface from the mean.",
    "radius_mm": "The median distance within which a vertex's true counterpart lies in 90% of cases.",
    "people_per_arm": "For a trial that slows this group's rate by `slowing` percent, at 80% power.",
    "people_per_arm_beyond_reference": "The same, if only the excess over the reference group can be slowed.",
}
