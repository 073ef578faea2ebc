"""The stored form of a database: a manifest, catalogues and segments."""
