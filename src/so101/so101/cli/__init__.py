"""The command line, which parses, calls and shows."""
