from kubectl_pool.cli.main import main

main()
