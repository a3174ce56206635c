"""Pixels in: files, PIL images and arrays become grey levels."""
