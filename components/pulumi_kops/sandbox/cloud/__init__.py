"""The mock AWS. moto keeps global state, so it has a process of its own; `client` talks to it."""
