"""IAM statements as plain data, by who needs them."""
