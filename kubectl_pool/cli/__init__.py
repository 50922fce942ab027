"""The command line. It turns flags into typed values, calls an operation, and prints. No other package knows click."""
