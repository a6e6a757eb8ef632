"""The finger's mask, orientation field and minutiae."""
