"""The coordinator: from reads to calls and reports, wherever the shards are."""
