"""The generated wire form of the protocol."""
