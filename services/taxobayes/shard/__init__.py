"""The shard: holds some species in memory and gives partial scores."""
