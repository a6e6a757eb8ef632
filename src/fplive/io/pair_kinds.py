"""The kinds of output that are about two prints."""

from fplive.io.kinds import COLUMN, CSV, PNG, RESULT_COLUMNS, Kind, csv_headed, drawn, every_line

MATCH_COLUMNS = "line,template,probe,match,reason"
PAIR_COLUMNS = f"line,template,probe,{RESULT_COLUMNS},match,integrated,integrated_reason"

MATCH_SCORES = Kind("file of match scores", every_line(rb"-1000|\d{1,3}\.\d\d"), COLUMN)
MATCH_DETAILS = Kind("--details sheet of `match`", csv_headed(MATCH_COLUMNS), CSV)
PAIR_DETAILS = Kind("--details sheet of the five-argument form", csv_headed(PAIR_COLUMNS), CSV)
PAIR_PICTURE = Kind("picture of a pair", drawn(10), PNG, private=True)
