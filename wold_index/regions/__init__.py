"""Scene segmentation into textured regions."""
