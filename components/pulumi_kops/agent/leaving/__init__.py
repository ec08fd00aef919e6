"""How a control plane leaves service without failing a request."""
