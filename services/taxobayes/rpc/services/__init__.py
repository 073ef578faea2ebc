"""One module for each service: a thin skin over the objects of the embedded mode."""
