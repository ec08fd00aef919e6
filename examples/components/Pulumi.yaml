name: components
description: Network and InstanceGroup on their own, with an explicit provider
runtime: python
