"""The one way to run work in order on many cores."""
