"""Simulation and cross-validation on users' own references."""
