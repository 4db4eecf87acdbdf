"""Other tools' descriptions of a system, turned into Remit's files. Pure: bytes in, text out."""
