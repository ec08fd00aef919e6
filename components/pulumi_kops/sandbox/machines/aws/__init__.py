"""AWS as a machine meets it: instance metadata, signatures and its role's policies."""
