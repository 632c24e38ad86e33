"""Pure functions from raw frames to a checked, calibrated spectrum."""
