"""Turns reports into text, with a module for each command. Text from a cluster or a file is never taken for markup."""
