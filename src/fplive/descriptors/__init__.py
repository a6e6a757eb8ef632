"""Texture descriptors, one a module, behind one interface."""
