kind: StackConfig
config:
  plugins: ../tests/machines/plugins
