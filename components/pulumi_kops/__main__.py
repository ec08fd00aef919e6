from pulumi_kops.cli import main

main()
