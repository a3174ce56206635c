"""What is fitted to a collection."""
