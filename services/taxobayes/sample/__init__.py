"""The sample step: which species are present, and what that says about each read."""
