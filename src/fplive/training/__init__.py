"""Learning filters, heads, calibration and the guard."""
