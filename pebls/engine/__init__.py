"""The method: arrays in, arrays out. Nothing here reads a file or a store."""
