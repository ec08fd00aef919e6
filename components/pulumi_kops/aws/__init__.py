"""The AWS components."""
