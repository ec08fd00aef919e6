"""What runs on the machines. It keeps to Python 3.10, the standard library and `openssl`."""
