"""The matcher's fitted constants. benchmarks/fit_matcher.py writes this file."""

# The log odds of one finger for each of `overlay`'s cues, and the least sum that is refined:
COARSE_WEIGHTS = (27.82, 2.98, -1.26)
MIN_COARSE_SCORE = 4.9
# The same for each cue of `Evidence`, and the sum that scores 50:
EVIDENCE_WEIGHTS = (20.23, -9.55, -1.41, -11.22)
DECISIVE_ODDS = 10.6
# The log odds beyond those that each share of impostor pairs reaches, under the worst change:
IMPOSTOR_MARGINS = {0.1: -4.3, 0.01: -2.4, 0.001: -1.2, 0.0001: 0.0}
ODDS_PER_DECADE = 2.1  # by which lower shares are extrapolated
