from asc.cli.main import main

main()
