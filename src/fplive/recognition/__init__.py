"""The Detector, a match joined with liveness, and the gallery."""
