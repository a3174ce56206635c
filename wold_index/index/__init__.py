"""The index: a small facade over snapshot, ingest, writer and query."""
