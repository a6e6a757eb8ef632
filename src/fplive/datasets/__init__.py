"""Labelled folders, manifests and LivDet's editions."""
