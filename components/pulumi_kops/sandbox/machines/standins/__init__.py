"""Stand-ins for the parts of a cluster whose images the sandbox does not have."""
