from pebls.cli import main

main()
