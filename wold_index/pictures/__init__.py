"""Sheets, plots and maps."""
