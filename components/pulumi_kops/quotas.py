"""Limits of AWS that both the spec's rules and the operations keep to."""

MOST_TAGS = 50
