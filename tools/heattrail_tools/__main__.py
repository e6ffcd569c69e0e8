from heattrail_tools.cli.main import main

main()
