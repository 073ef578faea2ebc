"""NamedTuples to and from the messages that have the same field names.

An array travels as its bytes. What comes back has the annotated type, but is otherwise unchecked:
see checks.py.
"""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_type_hints

import numpy as np
from google.protobuf.message import DecodeError, Message

from taxobayes.core import arrays
from taxobayes.core.errors import InputError
from taxobayes.rpc.v1 import common_pb2
from taxobayes.sequences.reads import ReadFiles

Fields = TypeVar("Fields", bound=NamedTuple)
Wire = TypeVar("Wire", bound=Message)

VARINT, FIXED64, DELIMITED = 0, 1, 2  # protobuf's wire types

_DTYPES = {
    arrays.U8: "u1",
    arrays.U16: "<u2",
    arrays.U32: "<u4",
    arrays.U64: "<u8",
    arrays.I32: "<i4",
    arrays.I64: "<i8",
    arrays.F32: "<f4",
    arrays.F64: "<f8",
}


@functools.cache
def dtypes_of(kind: type) -> dict[str, np.dtype[Any]]:
    """The type of each field that is an array."""
    hints = get_type_hints(kind).items()
    return {name: np.dtype(_DTYPES[hint]) for name, hint in hints if hint in _DTYPES}


def text_of(value: object) -> str:
    """Messages hold only UTF-8, which a file's name need not be."""
    return str(value).encode(errors="replace").decode()


def fill(message: Wire, value: NamedTuple) -> Wire:
    """Sets the fields in place, which spares a nested message's arrays a copy."""
    dtypes = dtypes_of(type(value))
    message.SetInParent()
    for name, item in zip(value._fields, value, strict=True):
        if name in dtypes:
            setattr(message, name, np.asarray(item, dtypes[name]).tobytes())
        elif item is not None:
            setattr(message, name, text_of(item) if isinstance(item, Path) else item)
    return message


def tag_of(kind: type[Message], field: str, wire_type: int) -> int:
    return int(kind.DESCRIPTOR.fields_by_name[field].number << 3 | wire_type)


def _head(kind: type[Message], field: str, size: int) -> bytes:
    """What comes before the content of a delimited field."""
    head = bytearray()
    for number in (tag_of(kind, field, DELIMITED), size):
        while number >= 0x80:
            head.append(number & 0x7F | 0x80)
            number >>= 7
        head.append(number)
    return bytes(head)


def encoded(message: Message, field: str, value: NamedTuple) -> bytes:
    """The bytes of `message` with `value` in an unset field.

    Through `fill` and protobuf, each array would be copied four times. Here it is copied once.
    """
    kind, dtypes = type(getattr(message, field)), dtypes_of(type(value))
    scalars = {name: it for name, it in value._asdict().items() if name not in dtypes}
    parts: list[bytes | memoryview] = [kind(**scalars).SerializeToString()]
    for name, dtype in dtypes.items():
        if content := np.ascontiguousarray(getattr(value, name), dtype).view(np.uint8).data:
            parts += _head(kind, name, len(content)), content
    head = _head(type(message), field, sum(map(len, parts)))
    return b"".join([message.SerializeToString(), head, *parts])


def given(message: Message) -> Mapping[str, Any]:
    """The fields that are set."""
    return {field.name: value for field, value in message.ListFields()}


def unpack(kind: type[Fields], message: Message) -> Fields:
    """An absent optional field takes the tuple's default."""
    dtypes, fields = dtypes_of(kind), {}
    for name in kind._fields:
        optional = message.DESCRIPTOR.fields_by_name[name].has_presence
        if optional and name in kind._field_defaults and not message.HasField(name):
            continue
        fields[name] = getattr(message, name)
        if name in dtypes:
            if len(fields[name]) % dtypes[name].itemsize:
                raise InputError(f"malformed batch: {name} is not an array of {dtypes[name]}")
            # The copy is aligned and writable, which is what the kernels are compiled for.
            fields[name] = np.frombuffer(fields[name], dtypes[name]).copy()
    return kind(**fields)  # type: ignore[call-overload,no-any-return]


def read_files(message: common_pb2.ReadFiles) -> ReadFiles:
    mates = Path(message.mates) if message.HasField("mates") else None
    return ReadFiles(Path(message.reads), mates, message.interleaved)


def parsed(kind: type[Wire], data: bytes) -> Wire:
    try:
        return kind.FromString(data)
    except DecodeError:
        raise InputError(f"malformed message: it is not a {kind.__name__}") from None
