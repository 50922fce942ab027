"""Turns rule files into a Policy: it parses them, checks them against the format, and compiles their expressions."""
