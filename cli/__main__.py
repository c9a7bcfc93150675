from pocketron.cli.main import main

main()
