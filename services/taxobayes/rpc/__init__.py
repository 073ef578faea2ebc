"""The gRPC services, their clients, and the files of partial scores."""
