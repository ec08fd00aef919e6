"""`sandbox --machines`: the instances of the mock AWS boot, in namespaces of this kernel."""
