"""Evaluation on a user's own data."""
