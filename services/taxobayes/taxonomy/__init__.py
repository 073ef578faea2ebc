"""The taxonomy resolver: trees, loaders and trace-back."""
