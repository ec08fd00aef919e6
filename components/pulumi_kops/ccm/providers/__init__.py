"""The clouds that ship with the package, one module each."""
