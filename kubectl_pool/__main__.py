"""Runs the plugin as `python -m kubectl_pool`."""

from kubectl_pool.cli.main import main

main()
