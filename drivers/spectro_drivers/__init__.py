"""Instruments, real and simulated, behind the protocols of `spectro_core.devices`."""
