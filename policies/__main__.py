from pulumi_kops.policy import serve

serve()
