"""The exact reranker."""
