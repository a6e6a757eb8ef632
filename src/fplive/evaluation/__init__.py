"""Evaluation, the audit, comparison, ranking and the user studies, with their reports."""
