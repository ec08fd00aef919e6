"""Moves a running cluster from kOps to a stack, in stages that can be taken back.

Stacks store the providers in `guard` and `steps` by their import paths: never move or rename one.
"""
