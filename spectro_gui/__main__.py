"""Run the window as a module."""

from spectro_gui.app import main

main()
