"""Liveness joined with who the finger is: the `Detector`, matches and enrolments."""
