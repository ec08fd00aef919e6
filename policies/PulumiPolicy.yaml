runtime: python
description: Guard rails for Kubernetes on AWS
version: 0.1.0
