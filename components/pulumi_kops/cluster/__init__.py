"""`Cluster`, and the translation of a spec into its components' arguments."""
