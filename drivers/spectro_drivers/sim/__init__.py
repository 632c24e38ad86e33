"""Simulated instruments that all look at one physical scene."""
