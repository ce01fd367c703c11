"""Times quantized products through the public API, beside their peers."""
