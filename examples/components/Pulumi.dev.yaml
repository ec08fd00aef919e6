config:
  pulumi:disable-default-providers: [aws]
