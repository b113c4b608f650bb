"""Tables that people saved: decoding, header detection, column mapping and validation."""
