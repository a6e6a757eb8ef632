"""The pipeline, the scorers and the bundle."""
