"""Stubs, which `make stubs` generates from proto/."""
