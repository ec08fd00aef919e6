"""Stand-ins for Pulumi's resource plugins. `provider` is their interface, `server` their gRPC."""
