"""Lets `python -m kintag` stand for the kintag command."""

from kintag.cli.app import main

main()
