"""What a machine is told: its config, its user data and the agent that applies them."""
