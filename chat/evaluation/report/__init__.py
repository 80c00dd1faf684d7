"""Sets two evaluations, or a rerun and its original, side by side for a page."""
