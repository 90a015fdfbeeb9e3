"""The API's limits."""
