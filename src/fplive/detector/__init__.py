"""The bundle, the guard and scoring."""
