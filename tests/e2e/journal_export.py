"""The journal's export format."""


def journal_entry(*pairs, **fields):
    """A value of bytes is written in the binary form."""
    out = b""
    for name, value in (*pairs, *fields.items()):
        if isinstance(value, bytes):
            out += f"{name}\n".encode() + len(value).to_bytes(8, "little") + value + b"\n"
        else:
            out += f"{name}={value}\n".encode()
    return out + b"\n"
