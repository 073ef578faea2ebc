"""The trainer: builds and updates databases."""
