"""Times grouped products through the public API, beside their peers."""
