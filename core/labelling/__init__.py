"""From a scan to a label: a U-Net gives probabilities, and a cohort's shape model mends them."""
