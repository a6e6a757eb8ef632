"""The parts of the decision, behind the one interface in `base.py`."""
