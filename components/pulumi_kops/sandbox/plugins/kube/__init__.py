"""A stand-in for pulumi-kubernetes that keeps to the official provider's rules."""
