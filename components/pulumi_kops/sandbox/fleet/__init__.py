"""What the mock's instances become. `interface` defines a fleet; `simulated` is the default."""
