"""Candidate filters: nearest rows under L1."""
