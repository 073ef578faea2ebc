"""One small writer for each output format."""
