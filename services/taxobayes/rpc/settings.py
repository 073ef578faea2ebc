"""How each service is configured. A field is a flag and a TAXOBAYES_* environment variable."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from taxobayes.core.errors import UsageError
from taxobayes.core.resources import parse_size
from taxobayes.rpc.limits import PEER_TIMEOUT
from taxobayes.rpc.security import Address


def _addresses(text: str) -> list[Address]:
    addresses = [Address.of(each) for each in text.replace(",", " ").split()]
    return list(dict.fromkeys(addresses))


_Address = Annotated[Address, NoDecode, BeforeValidator(Address.of)]
_Size = Annotated[int, BeforeValidator(parse_size)]


def _about(default: Any, metavar: str, description: str, **rules: Any) -> Any:
    return Field(default, title=metavar, description=description, **rules)


def _seconds(default: float, description: str, least: float = 1) -> Any:
    return _about(default, "SECONDS", description, ge=least, le=1e6)


class Settings(BaseSettings):
    """What every service has."""

    model_config = SettingsConfigDict(env_prefix="TAXOBAYES_", env_ignore_empty=True)

    database: Path = _about(..., "DB", "The database's folder.")
    listen: _Address = _about("127.0.0.1:50051", "HOST:PORT", "Port 0 takes any free port.")
    address_file: Path | None = _about(None, "FILE", "Gets HOST:PORT once the server listens.")
    credentials: Path | None = _about(None, "DIR", "From `taxobayes credentials`; turns TLS on.")
    mutual_tls: bool = _about(False, "", "Also demand a certificate of each client.")
    insecure: bool = _about(False, "", "Allow plain text, without a token, beyond loopback.")
    metrics: Annotated[_Address | None, NoDecode] = _about(
        None, "HOST:PORT", "Serve /metrics, /readyz and /livez."
    )
    threads: int | None = _about(None, "N", "By default, the CPUs that this process may use.")
    max_memory: _Size | None = _about(None, "SIZE", "Such as 8G. By default, all it may use.")
    max_streams: int = _about(64, "N", "The most calls at once.", ge=1, le=10_000)
    peer_timeout: float = _seconds(PEER_TIMEOUT, "After this silence, a peer counts as dead.")
    idle_timeout: float = _seconds(600, "Drop a client that neither sends nor reads for so long.")
    drain_timeout: float = _seconds(25, "After SIGTERM, the time left for running calls.", 0)

    @classmethod
    def of(cls, **flags: Any) -> Self:
        """Flags that are None are taken from the environment."""
        try:
            return cls(**{name: value for name, value in flags.items() if value is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            flag = "DB" if name == "database" else f"--{name.replace('_', '-')}"
            raise UsageError(f"{flag} (TAXOBAYES_{name.upper()}): {problem['msg']}") from None


class SpoolSettings(Settings):
    spool: Path | None = _about(None, "DIR", "Where uploads and results wait [system's temporary].")
    spool_quota: _Size = _about("32G", "SIZE", "The most that may wait there, for all calls.")


class ShardSettings(Settings):
    shard: int = _about(..., "I", "Which shard to hold, from 1.", ge=1)


class CoordinatorSettings(SpoolSettings):
    shard_addresses: Annotated[list[Address], NoDecode, BeforeValidator(_addresses)] = _about(
        ..., "HOST:PORT,...", "Every replica of every shard, in any order.", min_length=1
    )
