from earlyrisk.cli.app import main

main()
