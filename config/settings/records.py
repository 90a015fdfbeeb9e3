"""Proving and keeping the records."""
