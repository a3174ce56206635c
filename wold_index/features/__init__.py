"""Texture descriptors: pure functions of grey regions."""
