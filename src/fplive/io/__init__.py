"""Images, lists and datasets as people bring them, and archives and outputs."""
