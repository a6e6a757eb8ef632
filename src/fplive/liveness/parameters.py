"""Every constant of the liveness decision. docs/model.md says which data steered them.

A "share" is a part of 1, and a "group" is a person or, where people are not named, a finger.
"""

# What training needs
MIN_PER_CLASS = 5  # prints
MIN_LIVE_ONLY_FINGERS = 20  # with fewer, most fakes pass; see docs/new-scanner.md
PRINTS_A_FINGER = 5  # assumed where the names do not say
# The classifier's equal error rate, out of fold, must lie this far below the 50% of chance:
LEAD_OVER_CHANCE, ERRORS_OVER_CHANCE = 10, 3  # in points, and in standard errors

# The degree
TYPICAL_ODDS = 9  # a typical live print reads 90, and a typical fake 10
MIN_SPAN = 0.1  # from the threshold to a typical print, in standard deviations of the margins

# Thresholds, as shares of the way from the fakes' mean margin to the live prints', out of fold
CLASSIFIER_POINT = 0.6  # beyond midway, since new fakes drift further than new live prints do
PARTIAL_POINT = 0.35  # for the least live half of a finger
SMALL_CONTACT_POINT = 0.1  # is added to the first where a finger has a quarter of the usual area
# Thresholds, as the share of live prints that each scorer may reject
ONE_CLASS_SHARE = 0.002
OTHER_SCORER_SHARE_OF_TARGET = 0.25  # at most, where the user sets a target for live prints
LIVE_ONLY_SHARE = 0.05  # in all, for a model that has met no real fake
LIVE_ONLY_CLASSIFIER = 0.25  # its part of that; the rest is the one-class scorer's
# With this many groups, a live-only threshold is stricter by one standard deviation.
STRICTER_AT_GROUPS = 2
LEAST_SHARE = 1e-4
MOST_SIMULATED_PASSING = 0.5  # of the materials that a live-only model did not learn from

# The hinge-loss SVM
C_CHOICES = (0.3, 1.0, 3.0, 10.0, 30.0)  # for rows whose total variance is 1
UNTUNED_C = 1.0  # the HIG paper's; also where there is no real fake to choose by
MOST_PRINTS_FOR_TUNING = 500  # of each class
HISTOGRAM_FLOOR = 0.5  # as DEVIATION_FLOOR; with less, one pixel in a rare bin sways the margin

# The least-squares SVM
LEAST_SQUARES_PENALTY = 1e-4  # for rows whose total variance is 1, and weights that sum to 1
LEAST_SQUARES_FLOOR = 3.0  # its HISTOGRAM_FLOOR
LIVE_WEIGHT = 2.0  # against the real fakes': it plays down how live prints differ from each other
SYNTHETIC_WEIGHT = 0.05
WEDGE = 2  # eighths of the finger
MOST_PRINTS_IN_WEDGES = 2000

# The one-class scorer
ONE_CLASS_AXES = 20
AREA_ALLOWANCE = 0.75  # of a small contact's extra distance; with all of it, cropped fakes pass
NUISANCE_AXES = 60  # the ways in which live prints differ, which a material's direction avoids
# Axes with less variance than this, in features that each have 1, are hardly avoided. A low floor
# tells fakes that are close to skin; where an SVM has learnt those, a high one reaches further.
NUISANCE_FLOOR, LIVE_ONLY_NUISANCE_FLOOR = 200, 0.3
OUTLIER_RANGES = 4  # interquartile ranges below the median print, for a note to the user

# The guard
GUARD_TAIL = 0.002  # the share of training prints that may lie beyond a limit, before its slack
GUARD_INNER_TAIL = 0.05
SLACK_DOUBLED_AT_GROUPS = 5
SLACK_OF_INNER_RANGE = 0.2  # a lower limit's least slack
# How far each limit lies beyond the most extreme training prints, in its own measure:
GUARD_SLACK = {
    "area": 0.7,
    "density": 0.3,
    "coherence": 0.6,
    "straightness": 1.2,
    "period": 0.14,
    "inverted": 0.05,
    "blurred": 0.05,
    "compressed": 0.05,
    "shrunk": 0.15,  # fine ridges look a little like it
    "sensor": 0.6,
}
ALTERATION_PENALTY = 0.1  # of the ridge regression, for features of variance 1
ALTERED_WEIGHT = 1 / 3  # against the prints as they were captured
MIN_ALTERATION_LIMIT = 0.6
ALTERED_BLUR, ALTERED_JPEG_QUALITY, ALTERED_SCALE = (0.8, 1.2), (10, 35), (0.65, 0.75)
SENSOR_AXES = 40
WHITE_OF_MEDIAN, WHITE_OF_BRIGHTEST = 1.25, 1.1  # a print is "brighter" beyond both of these
BRIGHTEST_QUANTILE = 0.99
BRIGHTER_SHARE = 0.02  # of the sensor's own prints lie beyond the limit for brighter ones

# The area that carried a match
MIN_SHARE_JUDGED = 0.5  # of it lies on one judged finger; the matcher also reads the rim
MIN_DENSITY_OF_TEMPLATE = 0.4  # for a bundle that has no density check

# Summaries of many prints
MOST_TEXTURES = 3000
DEVIATION_FLOOR = 0.1  # of the median deviation, so that a nearly empty bin is not blown up
WINSOR_RANGES = 2.5  # interquartile ones: about 3.4 standard deviations
ROWS_AN_AXIS = 8  # with fewer, the axes would be the prints

# Adaptation to another unit
UNIT_SHIFT_PENALTY = 300  # of the ridge regression, for features of variance 1
MEAN_SHARES = (0, 0.25, 0.5, 0.75, 1)  # how far the live mean may move to the new prints'

# The embedding. Scores this far from 50 all count as sure, so that a classifier which is fitted to
# the training prints keeps to the bundle's cautious threshold.
SURE_LEAD = 15
EMBEDDED_AXIS_DEVIATION = 0.25
