version: v2
lint:
  # STANDARD would rename the package, the service and its messages, which the contract fixes.
  use: [BASIC]
