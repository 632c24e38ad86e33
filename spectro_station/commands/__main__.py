"""Run the command line as a module."""

from spectro_station.commands import main

main()
