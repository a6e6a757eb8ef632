"""Evaluation, audits, comparisons and the user studies."""
