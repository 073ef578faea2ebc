"""The limits that servers enforce and clients keep to. docs/grpc.md lists them."""

MESSAGE_BYTES = 64 << 20  # of a request from a client
SHARD_MESSAGE_BYTES = 1 << 30  # between coordinator and shard, where a base may be an 8-byte key
READ_LENGTH = 30_000_000
LISTED_READS = 100_000  # in a request that has, or is answered with, one message for each read
PACKED_READS = 2_000_000
QUESTIONS = 100_000  # in a request to the taxonomy resolver
NAMES = 1_000  # likewise, since each is a pass over all the names
PIECE_BYTES = 1 << 20  # of a file; well under the 4 MB that gRPC's clients accept by default
PEER_TIMEOUT = 20.0  # seconds of silence after which a peer counts as dead
