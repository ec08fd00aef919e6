"""How a worker gets its certificates by proving which instance it is."""
